package api

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
	"github.com/medusa-scheduler/medusa/web/internal/attempts"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

const ndjson = "application/x-ndjson"

// maxEventBytes is where a line that has not ended yet is given in parts. It is under one read, so that
// every read makes progress.
const maxEventBytes = tasklog.ReadBytes / 2

// lineReader gives a log as whole lines.
type lineReader struct {
	logs   *tasklog.Reader
	cursor *logCursor
	// open is the start of a line whose end has not been read.
	open []byte
	// done says that the log has ended, and caughtUp that there is no more for now.
	done, caughtUp bool
}

func (r *lineReader) read(c *call) ([]byte, error) {
	piece, note, err := r.cursor.next(c.ctx, r.logs)
	if errors.Is(err, tasklog.ErrWorkerAway) {
		r.caughtUp = true
		return []byte(noteAway), nil
	} else if err != nil {
		return nil, err
	}
	if note != "" {
		r.open = []byte(note + "\n")
	}
	text := append(r.open, piece.Text...)
	end := bytes.LastIndexByte(text, '\n') + 1
	if piece.Done {
		end = len(text)
	} else if len(text)-end >= maxEventBytes {
		end = len(wholeRunes(text))
	}
	r.open = bytes.Clone(text[end:])
	r.done = piece.Done
	r.caughtUp = piece.Done || len(piece.Text) == 0
	return text[:end], nil
}

// continuation is nil once the log has ended.
func (r *lineReader) continuation() *string {
	if r.done {
		return nil
	}
	place := *r.cursor
	place.offset -= int64(len(r.open))
	return new(place.token())
}

// getLogEvents gives all of a log that has ended. Of one that is running it gives one read and a token,
// unless full_content asks for all that there is.
func (a *API) getLogEvents(c *call) (any, error) {
	try := c.pathNumber("try_number")
	token := c.text("token")
	everything := valueOr(c.flag("full_content"), false)
	instance, history, err := a.instanceHistory(c)
	if err != nil {
		return nil, err
	}
	events := newEventWriter(c)
	attempt := attempts.Last(history, func(attempt *flow.Attempt) bool { return attempt.TryNumber == try })
	if attempt == nil {
		if try > instance.TryNumber {
			return nil, noSuchTry(c, try)
		}
		events.end(nil) // an empty task, or try 0
		return streamed{}, nil
	}
	lines := &lineReader{logs: a.Logs}
	lines.cursor, err = resumeCursor(attempt.ID, token)
	if err != nil {
		return nil, err
	}
	text, err := lines.read(c)
	if err != nil {
		return nil, err
	}
	everything = everything || attempt.State.Over()
	if next := lines.continuation(); next != nil && !everything {
		c.w.Header().Set("Airflow-Continuation-Token", *next)
	}
	for events.write(text); everything && !lines.caughtUp; events.write(text) {
		text, err = lines.read(c)
		if err != nil {
			edge.Abort(a.Logger, c.r, err)
		}
	}
	events.end(lines.continuation())
	return streamed{}, nil
}

// eventWriter streams lines as Airflow's structured messages. A write fails only when the client has gone,
// which also ends the call's context.
type eventWriter struct {
	out    *bufio.Writer
	ndjson bool
	count  int
}

func newEventWriter(c *call) *eventWriter {
	w := &eventWriter{out: bufio.NewWriterSize(c.w, 32<<10), ndjson: strings.Contains(c.r.Header.Get("Accept"), ndjson)}
	if w.ndjson {
		c.w.Header().Set("Content-Type", ndjson)
	} else {
		c.w.Header().Set("Content-Type", "application/json")
		w.put(`{"content":[`)
	}
	return w
}

func (w *eventWriter) put(text string) { _, _ = w.out.WriteString(text) }

func (w *eventWriter) putJSON(value any) {
	text, _ := json.Marshal(value) // strings always marshal
	_, _ = w.out.Write(text)
}

func (w *eventWriter) write(text []byte) {
	for line := range bytes.Lines(text) {
		w.count++
		if w.count > 1 && !w.ndjson {
			w.put(",")
		}
		w.put(`{"event":`)
		w.putJSON(string(bytes.TrimRight(line, "\r\n")))
		w.put("}")
		if w.ndjson {
			w.put("\n")
		}
	}
}

func (w *eventWriter) end(continuation *string) {
	if !w.ndjson {
		w.put(`],"continuation_token":`)
		w.putJSON(continuation)
		w.put("}")
	}
	_ = w.out.Flush()
}
