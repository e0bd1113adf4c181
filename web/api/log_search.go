package api

import (
	"bytes"
	"context"
	"errors"
	"net/http"

	"github.com/medusa-scheduler/medusa/internal/tasklog"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// searchBytes is how far one call looks, so that a viewer can show its progress through a large log and give up.
const searchBytes = 32 << 20

// logMatch is where a search has got to.
type logMatch struct {
	// Offset is nil if nothing was found. Next is then where to go on, or nil at the log's edge.
	Offset *int64 `json:"offset"`
	Next   *int64 `json:"next"`
	Size   int64  `json:"size"`
}

// searchLog finds the first match that starts at from or later or, with before, the last that starts before that.
func (a *API) searchLog(c *call) (any, error) {
	const absent = -1
	sought := foldASCII([]byte(c.text("q")))
	from := int64(c.number("from", 0, 0))
	before := int64(c.number("before", 0, absent))
	if len(sought) == 0 {
		c.fail(edge.BadField("query", "q", "must be the text to look for"))
	}
	attempt, err := a.chosenAttempt(c)
	if err != nil {
		return nil, err
	}
	var match logMatch
	match.Size, err = a.logSize(c.ctx, attempt)
	backward, at := before != absent, from
	if backward {
		at = min(before, match.Size)
	}
	for looked := int64(0); err == nil && match.Offset == nil && (backward && at > 0 || !backward && at < match.Size); looked += tasklog.ReadBytes {
		if looked >= searchBytes {
			match.Next = &at
			break
		}
		// Steps end where the archive's pieces do.
		start := at
		end := (at/tasklog.ReadBytes + 1) * tasklog.ReadBytes
		at = end
		if backward {
			start, end = (start-1)/tasklog.ReadBytes*tasklog.ReadBytes, start
			at = start
		}
		match.Offset, err = a.searchSpan(c.ctx, attempt.ID, start, end, sought, backward)
	}
	if errors.Is(err, tasklog.ErrWorkerAway) {
		err = edge.Errorf(http.StatusServiceUnavailable, "%v", err)
	}
	return match, err
}

// searchSpan finds a match that starts within a span, wherever it ends.
func (a *API) searchSpan(ctx context.Context, attemptID, start, end int64, sought []byte, last bool) (*int64, error) {
	var text []byte
	end += int64(len(sought)) - 1
	for at := start; at < end; {
		piece, err := a.Logs.Read(ctx, attemptID, at)
		if err != nil {
			return nil, err
		}
		if piece.Dropped {
			text, start = nil, piece.Next-int64(len(piece.Text))
		}
		text = append(text, piece.Text[:max(0, min(int64(len(piece.Text)), end-start-int64(len(text))))]...)
		// The next piece is worth reading only if a match may have begun.
		at = piece.Next
		if piece.Done || len(piece.Text) == 0 || at >= end-int64(len(sought))+1 && !beginsAtEnd(text, sought) {
			break
		}
	}
	find := map[bool]func(text, sought []byte) int{false: bytes.Index, true: bytes.LastIndex}[last]
	if found := find(foldASCII(text), sought); found >= 0 {
		return new(start + int64(found)), nil
	}
	return nil, nil
}

func beginsAtEnd(text, sought []byte) bool {
	tail := foldASCII(bytes.Clone(text[max(0, len(text)-len(sought)+1):]))
	for i := range tail {
		if bytes.HasPrefix(sought, tail[i:]) {
			return true
		}
	}
	return false
}

// foldASCII lowers letters in place. Unicode's folding would move the offsets.
func foldASCII(text []byte) []byte {
	for i, b := range text {
		if b-'A' <= 'Z'-'A' {
			text[i] = b + 'a' - 'A'
		}
	}
	return text
}
