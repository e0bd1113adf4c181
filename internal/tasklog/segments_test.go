package tasklog

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/mask"
)

func createStream(t *testing.T) *Writer {
	w, err := CreateForStream(filepath.Join(t.TempDir(), "log"), mask.New(), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func kept(t *testing.T, w *Writer) []byte {
	contents, _, _, lost := w.Contents()
	text, err := io.ReadAll(contents)
	if lost != nil || err != nil {
		t.Fatal(lost, err)
	}
	return text
}

func TestAStreamKeepsItsEndAtTheSameOffsets(t *testing.T) {
	w, all := createStream(t), []byte{}
	for _, size := range []int{0, 7, segmentBytes - 7, KeptBytes - 1, 1, 1, 2*KeptBytes + 12345} {
		from := len(all)
		for i := from; len(all) < from+size; i++ {
			all = fmt.Appendln(all, i)
		}
		all = all[:from+size]
		_, _ = w.Write(all[from:])

		text := kept(t, w)
		if !bytes.HasSuffix(all, text) || len(text) < min(len(all), KeptBytes) || len(text) >= KeptBytes+segmentBytes {
			t.Fatalf("of %d bytes it keeps %d, or the wrong ones", len(all), len(text))
		}
		if files, _ := os.ReadDir(w.Path()); len(files) != (len(text)+segmentBytes-1)/segmentBytes {
			t.Fatalf("%d files hold %d bytes", len(files), len(text))
		}
		for _, offset := range []int{0, len(all) / 2, max(0, len(all)-segmentBytes-3), len(all)} {
			got, start, _, err := w.read(int64(offset))
			if err != nil || int(start) != max(offset, len(all)-len(text)) || !bytes.Equal(got, all[start:min(len(all), int(start)+ReadBytes)]) {
				t.Fatalf("a read at %d of %d gave %d bytes from %d: %v", offset, len(all), len(got), start, err)
			}
		}
	}

	heir := createStream(t)
	heir.Replay(w.Path())
	if want := append([]byte("[medusa] "+DroppedNote+"\n"), kept(t, w)...); !bytes.Equal(kept(t, heir), want) {
		t.Errorf("the replay begins %.100q", kept(t, heir))
	}
}
