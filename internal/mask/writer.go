package mask

import "io"

// Writer hides secrets in what it passes on.
type Writer struct {
	stream Stream
	target io.Writer
}

// NewWriter makes a Writer, which must be flushed at the end.
func NewWriter(masker *Masker, target io.Writer) *Writer {
	return &Writer{stream: Stream{Masker: masker}, target: target}
}

func (w *Writer) Write(output []byte) (int, error) {
	_, err := w.target.Write(w.stream.Pass(output))
	return len(output), err
}

// Flush passes on the end of the output, which was kept back because a secret might have begun there.
func (w *Writer) Flush() {
	_, _ = w.target.Write(w.stream.Flush()) // A lost print fails nothing.
}
