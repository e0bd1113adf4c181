package logs

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
)

// What a reader is told within the log, in the form of the worker's own notes.
const (
	noteRestarted = "[medusa] Another worker has taken the attempt over, and its log starts again."
	noteDropped   = "[medusa] " + tasklog.DroppedNote
	noteAway      = "[medusa] The attempt's worker does not answer. The log goes on when it is back or another takes over."
)

// cursor is a reader's place in a log.
type cursor struct {
	attemptID int64
	edition   int
	offset    int64
}

// next reads on, or from the start if the log has a new edition. The note, if there is one, says why the piece does not
// follow the last.
func (c *cursor) next(ctx context.Context, reader *tasklog.Reader) (piece tasklog.Piece, note string, err error) {
	piece, err = reader.Read(ctx, c.attemptID, c.offset)
	if err != nil {
		return tasklog.Piece{}, "", err
	}
	if piece.Generation != c.edition && c.offset > 0 {
		note = noteRestarted
		piece, err = reader.Read(ctx, c.attemptID, 0)
		if err != nil {
			return tasklog.Piece{}, "", err
		}
	}
	if piece.Dropped {
		note = strings.TrimSpace(note + "\n" + noteDropped)
	}
	c.edition = piece.Generation
	c.offset = piece.Next
	return piece, note, nil
}

// token needs no signature, since it gives only a place in a log that the caller has named and may read.
func (c *cursor) token() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Append(nil, c.attemptID, c.edition, c.offset))
}

// resume gives the place that a token names. It gives the start if the token is empty or is another attempt's.
func resume(attemptID int64, token string) (*cursor, error) {
	start := &cursor{attemptID: attemptID}
	if token == "" {
		return start, nil
	}
	place, ok := parseToken(token)
	if !ok {
		return nil, flow.Invalidf("token must be a continuation_token that this call gave")
	}
	if place.attemptID != attemptID {
		return start, nil
	}
	return &place, nil
}

func parseToken(token string) (place cursor, ok bool) {
	text, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil {
		return place, false
	}
	_, err = fmt.Sscan(string(text), &place.attemptID, &place.edition, &place.offset)
	return place, err == nil && place.offset >= 0
}
