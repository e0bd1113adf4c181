package podlog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func printedLive(parts []string) (text string) {
	for number, part := range parts {
		text += fmt.Sprintf("[kjob uid part %d]\n%s", number, part)
	}
	return text
}

func printedAgain(parts []string, from int) string {
	text := fmt.Sprintf("[kjob uid part %d at 0 from %d of %d]\n", from, from, len(parts)-1)
	for number := from; number < len(parts); number++ {
		if number > from {
			text += fmt.Sprintf("[kjob uid part %d]\n", number)
		}
		at := 0
		for piece := range slices.Chunk([]byte(parts[number]), 21) {
			text += fmt.Sprintf("%s[kjob uid part %d had %d %d]\n", piece, number, at, at+counted(piece))
			at += counted(piece)
		}
	}
	return text
}

// A stopped pod takes no more cues. The node rotates its log once while the keeper prints its copy for the last time.
func TestStopDuringRotationRepeatsNothingAndMarksOnlyGaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := make([]string, rapid.IntRange(1, 3).Draw(t, "parts"))
		const perPart = 20
		for n := range perPart * len(parts) {
			parts[n/perPart] += fmt.Sprintf("%06d\n", n)
		}
		parts[len(parts)-1] += "[kjob uid end]\n"
		live := slices.Collect(strings.Lines(printedLive(parts)))
		again := slices.Collect(strings.Lines(printedAgain(parts, 0)))
		read := rapid.IntRange(0, len(live)-1).Draw(t, "read")
		resumed := rapid.IntRange(0, len(again)-6).Draw(t, "resumed")
		newestFile := []byte(strings.Join(again[resumed:], ""))

		var got strings.Builder
		a := newAssembler("uid", &got, markBreak(&got))
		_, _ = a.Write([]byte(strings.Join(live[:read], "")))
		_ = a.lose()
		_, _ = a.Write(newestFile)
		if !a.ended {
			a.goBlind()
			_, _ = a.Write(newestFile)
		}

		next, marked := 0, false
		for line := range strings.Lines(got.String() + fmt.Sprintln(perPart*len(parts))) {
			number, err := strconv.Atoi(strings.TrimSpace(line))
			if err != nil {
				marked = true
				continue
			}
			// A follower that has the whole of a part cannot know so until it sees the next begin.
			atPartEnd := number == next && next%perPart == 0
			if number < next || marked != (number > next) && !atPartEnd {
				t.Fatalf("line %d comes where %d is due in %q", number, next, got.String())
			}
			next, marked = number+1, false
		}
		if !a.ended {
			t.Fatalf("the end is lost from %q", got.String())
		}
	})
}

func TestOutputIsWholeWhateverANodeDrops(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SampledFrom([]string{"a", "\ra", "line\n", "\n", "[", "[kjob ", "[kjob other part 0]\n", "]\n"})
		want := strings.Join(rapid.SliceOf(words).Draw(t, "output"), "")
		var parts []string
		for rest := want + "[kjob uid end]\nleft over"; rest != ""; {
			size := rapid.IntRange(1, len(rest)).Draw(t, "size")
			parts = append(parts, rest[:size])
			rest = rest[size:]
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
		stream := printedLive(parts)
		for range rapid.IntRange(0, 4).Draw(t, "rotations") {
			cut := rapid.IntRange(0, len(stream)).Draw(t, "cut")
			feed(stream[:cut])
			_ = a.lose()
			feed(stream[rapid.IntRange(cut, len(stream)).Draw(t, "resumed"):])
			stream = printedAgain(parts, a.wanted.part)
		}
		feed(stream)
		if got.String() != want || !a.ended {
			t.Fatalf("got %q, want %q, ended %v", got.String(), want, a.ended)
		}
	})
}

func TestLogThatStopsShortAfterAGapLacksItsEnd(t *testing.T) {
	var got strings.Builder
	l := &Copier{parts: newAssembler("uid", &got, markBreak(&got))}
	_, _ = l.parts.Write([]byte("[kjob uid part 0]\n1\n"))
	_ = l.parts.lose()
	l.doWithoutParts()
	_, _ = l.parts.Write([]byte("5\n6"))
	_ = l.parts.flush()
	if got.String() != "1\nBREAK\n5\n6" || !l.lacksEnd() {
		t.Errorf("log %q, lacks its end: %v", got.String(), l.lacksEnd())
	}
}
