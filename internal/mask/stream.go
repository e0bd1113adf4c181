package mask

import "slices"

// Stream hides secrets in a stream, wherever its writes happen to divide them. It is not safe for concurrent use.
type Stream struct {
	Masker *Masker
	// pending is the end of the input so far, which may turn out to begin a secret.
	pending []byte
	// covered counts the first bytes of pending that belong to a secret whose stars have been given.
	covered int
}

// Pass gives what can be shown so far.
func (s *Stream) Pass(input []byte) []byte { return s.mask(input, false) }

// Flush gives what has been kept back.
func (s *Stream) Flush() []byte { return s.mask(nil, true) }

// mask gives one set of stars for secrets that overlap, so that no part of either shows.
func (s *Stream) mask(input []byte, isLast bool) []byte {
	text := input
	if len(s.pending) > 0 {
		text = append(s.pending, input...)
	}
	var shown []byte
	done := s.covered
	stop := s.Masker.scan(text, isLast, func(start int, found match) {
		if start >= done {
			shown = append(shown, text[done:start]...)
			shown = append(shown, Hidden...)
		}
		done = max(done, start+found.length)
	})
	s.pending = slices.Clone(text[stop:])
	s.covered = max(done-stop, 0)
	rest := text[min(done, stop):stop]
	if shown == nil {
		return rest
	}
	return append(shown, rest...)
}
