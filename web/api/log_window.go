package api

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
)

// A window is about as much as a browser lays out without a pause.
const (
	windowBytes = 128 << 10
	windowLines = 1000
)

// logWindow is a part of a log, for a viewer that never holds the whole.
type logWindow struct {
	Text string `json:"text"`
	// Lines has the offset of each line of Text. They, Start and End hold within one Edition.
	Lines   []int64 `json:"lines"`
	Start   int64   `json:"start"`
	End     int64   `json:"end"`
	Edition int     `json:"edition"`
	// More says that text beyond End exists now, and Done that none ever will.
	More       bool `json:"more"`
	Done       bool `json:"done"`
	WorkerAway bool `json:"worker_away"`
	Failed     bool `json:"failed"`
	// Dropped says that a stream's log has nothing before Start any more. Text then opens with a line that says so.
	Dropped bool `json:"dropped"`
}

// getLogWindow gives the part that starts at from, or ends at before, or else the end of the log.
func (a *API) getLogWindow(c *call) (any, error) {
	const absent = -1
	from := int64(c.number("from", 0, absent))
	before := int64(c.number("before", 0, absent))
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
	window.Failed = attempt.Outcome == flow.Failed
	return window, err
}

// readWindow cuts no character in two. A window that is read backward keeps its end where it is, and begins at a
// line if one begins within it.
func (a *API) readWindow(ctx context.Context, attemptID, start, end int64, backward bool) (logWindow, error) {
	var text []byte
	var last tasklog.Piece
	dropped := false
	for {
		piece, err := a.Logs.Read(ctx, attemptID, start+int64(len(text)))
		if err != nil {
			return logWindow{}, err
		}
		if len(text) > 0 && piece.Edition != last.Edition {
			break
		}
		if piece.Dropped {
			dropped = true
			text = nil
			start = piece.Next - int64(len(piece.Text))
			if !backward {
				end = start + windowBytes
			}
			start = min(start, end)
		}
		text, last = append(text, piece.Text...), piece
		if piece.Done || len(piece.Text) == 0 || piece.Next >= end {
			break
		}
	}
	window := logWindow{Edition: last.Edition, More: int64(len(text)) > end-start, Dropped: dropped}
	window.Done = last.Done && !window.More
	if !window.Done {
		text = wholeRunes(text[:min(int64(len(text)), end-start)])
	}
	window.End = start + int64(len(text))
	if backward && start > 0 && !dropped {
		text = tasklog.FromBoundary(text)
	}
	window.Start = window.End - int64(len(text))
	window.fill(slices.Collect(bytes.Lines(text)), backward)
	return window, nil
}

// fill takes as many lines as a window may have, from its end if it is read backward.
func (w *logWindow) fill(lines [][]byte, backward bool) {
	if extra := len(lines) - windowLines; extra > 0 && backward {
		w.Start = w.Start + int64(len(bytes.Join(lines[:extra], nil)))
		w.Dropped = false
		lines = lines[extra:]
	} else if extra > 0 {
		w.More = true
		w.Done = false
		lines = lines[:windowLines]
	}
	w.End, w.Lines = w.Start, []int64{}
	if w.Dropped {
		w.Text, w.Lines = noteDropped+"\n", []int64{w.Start}
	}
	for _, line := range lines {
		w.Lines = append(w.Lines, w.End)
		w.End = w.End + int64(len(line))
	}
	w.Text += string(bytes.Join(lines, nil))
}

func (a *API) logSize(ctx context.Context, attempt *flow.Attempt) (int64, error) {
	piece, err := a.Logs.Read(ctx, attempt.ID, math.MaxInt64)
	return piece.Size, err
}
