package logs

import (
	"bytes"
	"context"

	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// searchBytes is how far one call looks, so that a viewer can show its progress through a large log, and can give up.
const searchBytes = 32 << 20

// absent stands for an offset that the query does not give.
const absent = -1

// searcher looks for a text in one log, ignoring the case of ASCII letters.
type searcher struct {
	reader    *tasklog.Reader
	attemptID int64
	// sought is in lower case.
	sought   []byte
	backward bool
}

// search finds the first match that starts at from or later. With before, it finds the last that starts before that.
func (h *Handler) search(c *route.Call) (rest.LogMatch, error) {
	sought := foldASCII([]byte(c.Text("q")))
	from := int64(c.Number("from", 0, 0))
	before := int64(c.Number("before", 0, absent))
	if len(sought) == 0 {
		c.Fail(edge.BadField("query", "q", "must be the text to look for"))
	}
	attempt, err := h.chosenAttempt(c)
	if err != nil {
		return rest.LogMatch{}, err
	}
	size, err := h.size(c.Ctx, attempt)
	if err != nil {
		return rest.LogMatch{}, unavailableIfAway(err)
	}
	s := searcher{reader: h.Logs, attemptID: attempt.ID, sought: sought, backward: before != absent}
	if s.backward {
		from = min(before, size)
	}
	match, err := s.find(c.Ctx, from, size)
	return match, unavailableIfAway(err)
}

func (s searcher) find(ctx context.Context, at, size int64) (rest.LogMatch, error) {
	for looked := 0; !s.atEdge(at, size); looked += tasklog.ReadBytes {
		if looked >= searchBytes {
			return rest.LogMatch{Next: &at, Size: size}, nil
		}
		next := s.nextBoundary(at)
		offset, err := s.findWithin(ctx, min(at, next), max(at, next))
		if err != nil || offset != nil {
			return rest.LogMatch{Offset: offset, Size: size}, err
		}
		at = next
	}
	return rest.LogMatch{Size: size}, nil
}

func (s searcher) atEdge(at, size int64) bool {
	if s.backward {
		return at <= 0
	}
	return at >= size
}

// nextBoundary gives the end of a step, which is where one of the archive's pieces ends.
func (s searcher) nextBoundary(at int64) int64 {
	if s.backward {
		return (at - 1) / tasklog.ReadBytes * tasklog.ReadBytes
	}
	return (at/tasklog.ReadBytes + 1) * tasklog.ReadBytes
}

// findWithin finds a match that starts within a span, wherever it ends.
func (s searcher) findWithin(ctx context.Context, start, end int64) (*int64, error) {
	latestMatchEnd := end + int64(len(s.sought)) - 1
	var text []byte
	for at := start; at < latestMatchEnd; {
		piece, err := s.reader.Read(ctx, s.attemptID, at)
		if err != nil {
			return nil, err
		}
		if piece.Dropped {
			text = nil
			start = piece.Next - int64(len(piece.Text))
		}
		room := max(0, latestMatchEnd-start-int64(len(text)))
		text = append(text, piece.Text[:min(int64(len(piece.Text)), room)]...)
		at = piece.Next
		// Beyond the span, another piece is worth reading only if a match may have begun.
		hasEnough := at >= end && !s.mayHaveBegun(text)
		if piece.Done || len(piece.Text) == 0 || hasEnough {
			break
		}
	}
	index := bytes.Index
	if s.backward {
		index = bytes.LastIndex
	}
	found := index(foldASCII(text), s.sought)
	if found < 0 {
		return nil, nil
	}
	return new(start + int64(found)), nil
}

// mayHaveBegun reports whether a text ends with the start of a match.
func (s searcher) mayHaveBegun(text []byte) bool {
	tail := foldASCII(bytes.Clone(text[max(0, len(text)-len(s.sought)+1):]))
	for i := range tail {
		if bytes.HasPrefix(s.sought, tail[i:]) {
			return true
		}
	}
	return false
}

// foldASCII lowers letters in place. Unicode's folding would move the offsets.
func foldASCII(text []byte) []byte {
	for i, b := range text {
		if 'A' <= b && b <= 'Z' {
			text[i] = b + 'a' - 'A'
		}
	}
	return text
}
