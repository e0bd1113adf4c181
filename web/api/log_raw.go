package api

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"time"

	"github.com/medusa-scheduler/medusa/internal/tasklog"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// followPause is how often a log that is being followed is asked for more.
const followPause = 200 * time.Millisecond

// getRawLog gives a log as the task wrote it. With follow it ends when the attempt does. Any other end
// breaks the connection, so that a client cannot take it for the attempt's.
func (a *API) getRawLog(c *call) (any, error) {
	follow := valueOr(c.flag("follow"), false)
	download := valueOr(c.flag("download"), false)
	attempt, err := a.chosenAttempt(c)
	if err != nil {
		return nil, err
	}
	c.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if download {
		name := fmt.Sprintf("%s.%s.%d.log", c.r.PathValue("dag"), cmp.Or(c.r.PathValue("task"), "callback"), attempt.ID)
		c.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	}
	cursor := &logCursor{attemptID: attempt.ID}
	out := &rawWriter{w: c.w}
	for wasAway := false; ; {
		piece, note, err := cursor.next(c.ctx, a.Logs)
		away := errors.Is(err, tasklog.ErrWorkerAway)
		switch {
		case away && follow:
			if !wasAway {
				out.note(noteAway)
			}
		case err != nil && out.begun:
			edge.Abort(a.Logger, c.r, err)
		case away:
			return nil, edge.Errorf(http.StatusServiceUnavailable, "%v", err)
		case err != nil:
			return nil, err
		case note != "":
			out.note(note)
		}
		wasAway = away
		out.write(piece.Text)
		if piece.Done || (len(piece.Text) == 0 && !follow) {
			return streamed{}, nil
		}
		if len(piece.Text) == 0 {
			a.pause(c)
		}
	}
}

func (a *API) pause(c *call) {
	_ = http.NewResponseController(c.w).Flush() // a client that has gone ends the context
	select {
	case <-time.After(followPause):
	case <-c.ctx.Done():
		panic(http.ErrAbortHandler)
	case <-a.Stopping:
		panic(http.ErrAbortHandler)
	}
}

// rawWriter keeps our notes on lines of their own.
type rawWriter struct {
	w              io.Writer
	begun, midLine bool
}

func (r *rawWriter) write(text []byte) {
	r.begun = true
	if len(text) > 0 {
		_, _ = r.w.Write(text) // a client that has gone ends the context
		r.midLine = text[len(text)-1] != '\n'
	}
}

func (r *rawWriter) note(text string) {
	if r.midLine {
		text = "\n" + text
	}
	r.write([]byte(text + "\n"))
}
