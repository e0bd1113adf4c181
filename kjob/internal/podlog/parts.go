package podlog

import (
	"fmt"
	"io"
	"strings"
	"sync/atomic"
)

// place is a byte of the keeper's parts.
type place struct{ part, offset int }

// assembler turns the output of a keeper, in which parts are cut off and repeated, into the command's own.
type assembler struct {
	out io.Writer
	// onGap is told of parts that will never come.
	onGap func() error

	partMarks, endMarks markFilter
	// wanted is the first byte that has not been passed on. reading is the stream's next byte, unless lost is set.
	wanted, reading place
	lost            bool
	// blind is set once no part can be asked for again. Whatever comes is then passed on.
	blind bool

	// ended is set once all of the command's output has been passed on.
	ended       bool
	hasDeadline atomic.Bool
}

func newAssembler(podUID string, out io.Writer, onGap func() error) *assembler {
	a := &assembler{out: out, onGap: onGap, lost: true}
	// The end mark is within a part, so the next part's mark can split it.
	a.partMarks = markFilter{prefix: []byte(markPrefix(podUID) + "part "), onText: a.takeText, onMark: a.takePartMark}
	a.endMarks = markFilter{prefix: []byte(markPrefix(podUID) + "end"), onText: a.passOn, onMark: a.takeEndMark}
	return a
}

func (a *assembler) Write(text []byte) (int, error) { return len(text), a.partMarks.write(text) }

// lose is called where lines may be missing from the stream.
func (a *assembler) lose() {
	a.lost = true
	a.partMarks.held = nil
}

func (a *assembler) takePartMark(mark string) error {
	if strings.HasSuffix(mark, "deadline") {
		a.hasDeadline.Store(true)
	}
	var part, asked int
	numbers, _ := fmt.Sscanf(mark, "%d from %d", &part, &asked) // Most marks have only the first number.
	if numbers == 0 || a.blind {
		return nil
	}
	isAnswer := numbers == 2
	inStep := !a.lost && !isAnswer
	isNext := inStep && part == a.reading.part+1
	neverComes := inStep || isAnswer && asked <= a.wanted.part
	a.reading = place{part: part}
	a.lost = false
	switch {
	case part <= a.wanted.part:
	case isNext:
		a.wanted = a.reading
	case neverComes:
		a.wanted = a.reading
		return a.reportGap()
	default:
		a.lost = true
	}
	return nil
}

func (a *assembler) reportGap() error {
	if a.ended {
		return nil
	}
	return a.onGap()
}

func (a *assembler) takeText(text []byte) error {
	if a.blind {
		return a.endMarks.write(text)
	}
	if a.lost || a.reading.part < a.wanted.part {
		return nil
	}
	known := min(len(text), a.wanted.offset-a.reading.offset)
	a.reading.offset += len(text)
	a.wanted.offset += len(text) - known
	return a.endMarks.write(text[known:])
}

func (a *assembler) takeEndMark(string) error {
	a.ended = true
	return nil
}

// passOn drops what comes after the end, from processes that the command left behind.
func (a *assembler) passOn(text []byte) error {
	if a.ended || len(text) == 0 {
		return nil
	}
	_, err := a.out.Write(text)
	return err
}

func (a *assembler) flush() error {
	if err := a.partMarks.flush(); err != nil {
		return err
	}
	return a.endMarks.flush()
}
