package podlog

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestOutputIsWholeWhateverANodeDrops(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SampledFrom([]string{"a", "line\n", "\n", "[", "[kjob ", "[kjob other part 0]\n", "]\n"})
		want := strings.Join(rapid.SliceOf(words).Draw(t, "output"), "")
		var parts []string
		for rest := want + "[kjob uid end]\nleft over"; rest != ""; {
			size := rapid.IntRange(1, len(rest)).Draw(t, "size")
			parts = append(parts, rest[:size])
			rest = rest[size:]
		}
		printed := func(from int, note string) (text string) {
			for number := from; number < len(parts); number++ {
				text += fmt.Sprintf("[kjob uid part %d%s]\n%s", number, note, parts[number])
				note = ""
			}
			return text
		}

		var got strings.Builder
		a := newAssembler("uid", &got, markBreak(&got))
		feed := func(text string) {
			for text != "" {
				size := rapid.IntRange(1, len(text)).Draw(t, "piece")
				_, _ = a.Write([]byte(text[:size]))
				text = text[size:]
			}
		}
		stream := printed(0, "")
		for range rapid.IntRange(0, 4).Draw(t, "rotations") {
			cut := rapid.IntRange(0, len(stream)).Draw(t, "cut")
			feed(stream[:cut])
			a.lose()
			feed(stream[rapid.IntRange(cut, len(stream)).Draw(t, "resumed"):])
			stream = printed(a.wanted.part, fmt.Sprint(" from ", a.wanted.part))
		}
		feed(stream)
		if got.String() != want || !a.ended {
			t.Fatalf("got %q, want %q, ended %v", got.String(), want, a.ended)
		}
	})
}
