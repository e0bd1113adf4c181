package podlog

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"
)

type stampedLine struct {
	stamp time.Time
	text  string
}

// served is what a node sends for a given sinceTime.
func served(lines []stampedLine, since time.Time) string {
	var stream strings.Builder
	for _, line := range lines {
		if !line.stamp.Before(since) {
			stream.WriteString(line.stamp.UTC().Format("2006-01-02T15:04:05.000000000Z ") + line.text)
		}
	}
	return stream.String()
}

func TestLogIsWholeWhereverItsStreamsAreCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lines []stampedLine
		var want strings.Builder
		now := time.Unix(1e9, 0)
		stamp := now
		for i := range rapid.IntRange(0, 30).Draw(t, "lines") {
			switch rapid.SampledFrom([]string{"same stamp", "later", "out of order"}).Draw(t, "stamp") {
			case "later":
				now = now.Add(700 * time.Millisecond)
				stamp = now
			case "out of order":
				stamp = now.Add(-time.Duration(i + 1))
			}
			text := rapid.SampledFrom([]string{"\n", "twin\n", fmt.Sprintf(" %d\r\n", i), strings.Repeat("long ", 15000) + "\n"}).Draw(t, "text")
			lines = append(lines, stampedLine{stamp, text})
			want.WriteString(text)
		}
		lines = append(lines, stampedLine{now.Add(1), "no line end"})
		want.WriteString("no line end")

		var got strings.Builder
		cursor := logCursor{out: &got, onBreak: markBreak(&got)}
		for range rapid.IntRange(0, 10).Draw(t, "cuts") {
			stream := served(lines, cursor.since())
			cut := strings.NewReader(stream[:rapid.IntRange(0, len(stream)).Draw(t, "cut")])
			if cursor.copy(io.MultiReader(cut, iotest.ErrReader(io.ErrUnexpectedEOF))) == nil {
				t.Fatal("a cut stream passed for a whole one")
			}
		}
		err := cursor.copy(strings.NewReader(served(lines, cursor.since())))
		if err != nil || got.String() != want.String() {
			t.Fatalf("error %v, %d bytes of %d", err, got.Len(), want.Len())
		}
	})
}

func TestRotationIsNoticedAndLosesNothingMore(t *testing.T) {
	var got strings.Builder
	cursor := logCursor{out: &got, onBreak: markBreak(&got)}
	for i, text := range []string{"before\n", "after\n"} {
		file := []stampedLine{{time.Unix(1e9, int64(i)), text}}
		if err := cursor.copy(strings.NewReader(served(file, cursor.since()))); err != nil {
			t.Fatal(err)
		}
	}
	if got.String() != "before\nBREAK\nafter\n" {
		t.Errorf("log %q", got.String())
	}
}

func TestRotationWithinAStreamIsMarkedWhereItLies(t *testing.T) {
	var got strings.Builder
	cursor := logCursor{out: &got, onBreak: markBreak(&got)}
	cursor.expectBreak(time.Unix(1e9, 2))
	lines := []stampedLine{{time.Unix(1e9, 1), "old\n"}, {time.Unix(1e9, 2), "new\n"}, {time.Unix(1e9, 3), "newer\n"}}
	err := cursor.copy(strings.NewReader(served(lines, time.Time{})))
	if err != nil || got.String() != "old\nBREAK\nnew\nnewer\n" {
		t.Errorf("error %v, log %q", err, got.String())
	}
}

func markBreak(log io.Writer) func() error {
	return func() error {
		_, err := io.WriteString(log, "BREAK\n")
		return err
	}
}

func TestNodeComplaintIsNotOutput(t *testing.T) {
	var got strings.Builder
	err := (&logCursor{out: &got}).copy(strings.NewReader("unable to retrieve container logs for containerd://1"))
	if !errors.Is(err, errLogRemoved) || got.Len() > 0 {
		t.Errorf("error %v, log %q", err, got.String())
	}
}

func FuzzLogCursor(f *testing.F) {
	f.Add(served([]stampedLine{{time.Unix(1e9, 0), "a\n"}, {time.Unix(1e9, 0), "a\n"}, {time.Unix(1e9, 5), "no end"}}, time.Time{}), uint(40))
	f.Add("unable to retrieve container logs\n2024-01-01T00:00:00Z \n", uint(3))
	f.Fuzz(func(t *testing.T, stream string, cut uint) {
		var out strings.Builder
		cursor := logCursor{out: &out, onBreak: markBreak(io.Discard)}
		_ = cursor.copy(io.MultiReader(strings.NewReader(stream[:cut%uint(len(stream)+1)]), iotest.ErrReader(io.ErrUnexpectedEOF)))
		before := out.Len()
		_ = cursor.copy(strings.NewReader(stream))
		if cursor.written < 0 || out.Len()-before > len(stream) || cursor.since().After(cursor.newest) && !cursor.newest.IsZero() {
			t.Fatalf("the cursor is at %+v after %d bytes", cursor, out.Len())
		}
	})
}
