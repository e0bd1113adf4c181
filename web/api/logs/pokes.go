package logs

import (
	"bytes"
	"context"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// copyEarlierPokes passes on, in whole lines, the logs of the attempts that a try has made before one. A rescheduled
// sensor makes an attempt for each poke.
func (h *Handler) copyEarlierPokes(ctx context.Context, last *flow.Attempt, write func([]byte)) error {
	attemptIDs, err := h.Attempts.EarlierPokes(ctx, last)
	if err != nil {
		return err
	}
	for _, attemptID := range attemptIDs {
		var unfinishedLine []byte
		place := &cursor{attemptID: attemptID}
		for {
			piece, _, err := place.next(ctx, h.Logs)
			if err != nil {
				return err
			}
			text := slices.Concat(unfinishedLine, piece.Text)
			if piece.Done || len(piece.Text) == 0 {
				write(text)
				break
			}
			end := bytes.LastIndexByte(text, '\n') + 1
			write(text[:end])
			unfinishedLine = text[end:]
		}
	}
	return nil
}
