package logs

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
	"github.com/medusa-scheduler/medusa/web/api/route"
)

// A window is about as much as a browser lays out without a pause.
const (
	windowBytes = 128 << 10
	windowLines = 1000
)

func (h *Handler) getWindow(c *route.Call) (rest.LogWindow, error) {
	from := int64(c.Number("from", 0, absent))
	before := int64(c.Number("before", 0, absent))
	attempt, err := h.chosenAttempt(c)
	if err != nil {
		return rest.LogWindow{}, err
	}
	window, err := h.chooseWindow(c.Ctx, attempt, from, before)
	if errors.Is(err, tasklog.ErrWorkerAway) {
		return rest.LogWindow{WorkerAway: true}, nil
	}
	window.Failed = attempt.Outcome == flow.Failed
	return window, err
}

// chooseWindow gives the part that starts at from, or else the part that ends at before, or else the end of the log.
func (h *Handler) chooseWindow(ctx context.Context, attempt *flow.Attempt, from, before int64) (rest.LogWindow, error) {
	if from != absent {
		return h.readWindow(ctx, attempt.ID, from, from+windowBytes, false)
	}
	if before == absent {
		size, err := h.size(ctx, attempt)
		if err != nil {
			return rest.LogWindow{}, err
		}
		before = size
	}
	return h.readWindow(ctx, attempt.ID, max(before-windowBytes, 0), before, true)
}

// readWindow cuts no character in two. A window that is read backward keeps its end, and begins at the start of a line
// if a line starts within it.
func (h *Handler) readWindow(ctx context.Context, attemptID, start, end int64, backward bool) (rest.LogWindow, error) {
	var text []byte
	var last tasklog.Piece
	dropped := false
	for {
		piece, err := h.Logs.Read(ctx, attemptID, start+int64(len(text)))
		if err != nil {
			return rest.LogWindow{}, err
		}
		if len(text) > 0 && piece.Generation != last.Generation {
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
		text = append(text, piece.Text...)
		last = piece
		if piece.Done || len(piece.Text) == 0 || piece.Next >= end {
			break
		}
	}
	window := rest.LogWindow{Edition: last.Generation, More: int64(len(text)) > end-start, Dropped: dropped}
	window.Done = last.Done && !window.More
	if !window.Done {
		text = wholeRunes(text[:min(int64(len(text)), end-start)])
	}
	window.End = start + int64(len(text))
	if backward && start > 0 && !dropped {
		text = tasklog.FromBoundary(text)
	}
	window.Start = window.End - int64(len(text))
	fill(&window, slices.Collect(bytes.Lines(text)), backward)
	return window, nil
}

// fill gives a window as many lines as it may have. A window that is read backward keeps the last lines.
func fill(window *rest.LogWindow, lines [][]byte, backward bool) {
	extra := len(lines) - windowLines
	switch {
	case extra > 0 && backward:
		window.Start += int64(len(bytes.Join(lines[:extra], nil)))
		window.Dropped = false
		lines = lines[extra:]
	case extra > 0:
		window.More = true
		window.Done = false
		lines = lines[:windowLines]
	}
	window.End = window.Start
	window.Lines = []int64{}
	if window.Dropped {
		window.Text = noteDropped + "\n"
		window.Lines = []int64{window.Start}
	}
	for _, line := range lines {
		window.Lines = append(window.Lines, window.End)
		window.End += int64(len(line))
	}
	window.Text += string(bytes.Join(lines, nil))
}
