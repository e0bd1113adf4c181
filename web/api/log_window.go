package api

import (
	"bytes"
	"context"
	"errors"
	"unicode/utf8"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
)

// windowBytes is about as much as a browser lays out without a pause.
const windowBytes = 128 << 10

// logWindow is a part of a log, for a viewer that never holds the whole.
type logWindow struct {
	Text string `json:"text"`
	// Start and End are offsets, which hold within one Edition.
	Start   int64 `json:"start"`
	End     int64 `json:"end"`
	Edition int   `json:"edition"`
	// More says that text beyond End exists now, and Done that none ever will.
	More       bool `json:"more"`
	Done       bool `json:"done"`
	WorkerAway bool `json:"worker_away"`
}

// getLogWindow gives the part that starts at from, or ends at before, or else the end of the log.
func (a *API) getLogWindow(c *call) (any, error) {
	const absent = -1
	from, before := int64(c.number("from", 0, absent)), int64(c.number("before", 0, absent))
	attempt, err := a.chosenAttempt(c)
	if err != nil {
		return nil, err
	}
	if from == absent && before == absent {
		before, err = a.logSize(c.ctx, attempt)
	}
	var window logWindow
	if err == nil && from == absent {
		window, err = a.readWindow(c.ctx, attempt.ID, max(before-windowBytes, 0), before, true)
	} else if err == nil {
		window, err = a.readWindow(c.ctx, attempt.ID, from, from+windowBytes, false)
	}
	if errors.Is(err, tasklog.ErrWorkerAway) {
		return logWindow{WorkerAway: true}, nil
	}
	return window, err
}

// readWindow cuts no character in two. With alignStart it begins at a line, if one begins within it.
func (a *API) readWindow(ctx context.Context, attemptID, start, end int64, alignStart bool) (logWindow, error) {
	var text []byte
	var last tasklog.Piece
	for {
		piece, err := a.Logs.Read(ctx, attemptID, start+int64(len(text)))
		if err != nil {
			return logWindow{}, err
		}
		if len(text) > 0 && piece.Edition != last.Edition {
			break
		}
		if text, last = append(text, piece.Text...), piece; piece.Done || len(piece.Text) == 0 || piece.Next >= end {
			break
		}
	}
	window := logWindow{Edition: last.Edition, More: int64(len(text)) > end-start}
	if window.Done = last.Done && !window.More; !window.Done {
		text = wholeRunes(text[:min(int64(len(text)), end-start)])
	}
	window.End = start + int64(len(text))
	if alignStart && start > 0 {
		text = fromBoundary(text)
	}
	window.Text, window.Start = string(text), window.End-int64(len(text))
	return window, nil
}

func fromBoundary(text []byte) []byte {
	if _, rest, _ := bytes.Cut(text, []byte("\n")); len(rest) > 0 {
		return rest
	}
	for i := 1; i < utf8.UTFMax && len(text) > 0 && !utf8.RuneStart(text[0]); i++ {
		text = text[1:]
	}
	return text
}

// logSize finds the end of a running attempt's log by halving, as its worker only serves offsets.
func (a *API) logSize(ctx context.Context, attempt *flow.Attempt) (int64, error) {
	if attempt.State.Over() {
		return attempt.LogBytes, nil
	}
	// The log has at least low whole reads, and nothing from read number high on.
	low, high := int64(0), int64(tasklog.MaxBytes/tasklog.ReadBytes+2)
	for probe := low; low < high; probe = (low + high) / 2 {
		piece, err := a.Logs.Read(ctx, attempt.ID, probe*tasklog.ReadBytes)
		switch size := len(piece.Text); {
		case err != nil:
			return 0, err
		case piece.Done || (size > 0 && size < tasklog.ReadBytes):
			return piece.Next, nil
		case size == 0:
			high = probe
		default:
			low = probe + 1
		}
	}
	return low * tasklog.ReadBytes, nil
}
