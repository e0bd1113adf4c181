package api

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
	"github.com/medusa-scheduler/medusa/web/internal/attempts"
)

// What a reader is told within the log, in the form of the worker's own notes.
const (
	noteRestarted = "[medusa] Another worker has taken the attempt over, and its log starts again."
	noteDropped   = "[medusa] " + tasklog.DroppedNote
	noteAway      = "[medusa] The attempt's worker does not answer. The log goes on when it is back or another takes over."
)

// logCursor is a reader's place in a log.
type logCursor struct {
	attemptID int64
	edition   int
	offset    int64
}

// next reads on. If the log has been written afresh, it reads from the start. The note, if there is one, says
// why the piece does not follow the last.
func (l *logCursor) next(ctx context.Context, logs *tasklog.Reader) (piece tasklog.Piece, note string, err error) {
	piece, err = logs.Read(ctx, l.attemptID, l.offset)
	if err == nil && piece.Edition != l.edition && l.offset > 0 {
		note = noteRestarted
		piece, err = logs.Read(ctx, l.attemptID, 0)
	}
	if err != nil {
		return tasklog.Piece{}, "", err
	}
	if piece.Dropped {
		note = strings.TrimSpace(note + "\n" + noteDropped)
	}
	l.edition, l.offset = piece.Edition, piece.Next
	return piece, note, nil
}

// token needs no signature: it holds only a place in a log that the caller has named and may read.
func (l *logCursor) token() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Append(nil, l.attemptID, l.edition, l.offset))
}

// resumeCursor gives the place that a token holds, or the start if it is empty or another attempt's.
func resumeCursor(attemptID int64, token string) (*logCursor, error) {
	var held logCursor
	if token != "" {
		text, err := base64.RawURLEncoding.DecodeString(token)
		if err == nil {
			_, err = fmt.Sscan(string(text), &held.attemptID, &held.edition, &held.offset)
		}
		if err != nil || held.offset < 0 {
			return nil, flow.Invalidf("token must be a continuation_token that this call gave")
		}
	}
	if held.attemptID != attemptID {
		held = logCursor{attemptID: attemptID}
	}
	return &held, nil
}

// chosenAttempt gives the attempt that the query picks by attempt or try_number, or else the latest.
func (a *API) chosenAttempt(c *call) (*flow.Attempt, error) {
	if c.r.PathValue("callback") != "" {
		return a.callback(c)
	}
	id := int64(c.number("attempt", 1, 0))
	try := c.number("try_number", 1, 0)
	instance, history, err := a.instanceHistory(c)
	if err != nil {
		return nil, err
	}
	attempt := attempts.Last(history, func(attempt *flow.Attempt) bool {
		return (id == 0 || attempt.ID == id) && (try == 0 || attempt.TryNumber == try)
	})
	switch {
	case attempt != nil:
		return attempt, nil
	case len(history) == 0:
		return nil, flow.NotFoundf("task %q has had no attempt in run %q, and so has no log", instance.TaskID, instance.Run.Name)
	case id == 0:
		return nil, noSuchTry(c, try)
	default:
		return nil, flow.NotFoundf("task %q has no such attempt in run %q", instance.TaskID, instance.Run.Name)
	}
}

// wholeRunes drops a character that the end of a text cuts in two.
func wholeRunes(text []byte) []byte {
	for i := len(text) - 1; i >= max(len(text)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:]) {
				return text[:i]
			}
			break
		}
	}
	return text
}
