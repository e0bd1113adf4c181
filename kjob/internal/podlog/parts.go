package podlog

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
)

// pieceLimit is the most that a keeper with its programs prints again between two marks.
const pieceLimit = 128 << 10

// place is a byte of the keeper's parts. The offset does not count CRs, since the runtime drops some of them.
type place struct{ part, offset int }

func (p place) isAfter(other place) bool {
	return p.part > other.part || p.part == other.part && p.offset > other.offset
}

// assembler turns the output of a keeper, in which parts are cut off and repeated, into the command's own.
type assembler struct {
	out io.Writer
	// onGap is told of parts that will never come.
	onGap func() error

	partMarks, endMarks markFilter
	// wanted is the first byte that has not been passed on. reading is the stream's next byte, unless lost is set.
	wanted, reading place
	lost            bool
	// wantedReturns and readingReturns count the CRs just before each place.
	wantedReturns, readingReturns int
	// unplaced is what has come since the place was lost. The mark after it may tell where it belongs.
	unplaced []byte
	// repeating is set once the keeper is known to print from its copy. Text with no place may then be a repeat.
	repeating bool
	// paused is set from the keeper's pause until its next mark.
	paused bool

	// blind is set once no part can be asked for again. A gap is then marked and left behind.
	blind bool
	// neverAsked says that no cue has reached the keeper, so text with no place need not wait to be shown a repeat.
	neverAsked bool
	// adrift is set once text with no place has been passed on, until a mark tells the place.
	adrift bool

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
func (a *assembler) lose() error {
	a.partMarks.held = nil
	err := a.releaseUnplaced()
	a.lost = true
	if err != nil || !a.adrift {
		return err
	}
	return a.reportGap()
}

// goBlind gives up on the gap at which the place was lost. The stream must then be read again from there.
func (a *assembler) goBlind() {
	a.partMarks.held = nil
	a.unplaced = nil
	a.blind = true
}

func (a *assembler) takePartMark(mark string) error {
	if strings.HasSuffix(mark, "deadline") {
		a.hasDeadline.Store(true)
	}
	a.paused = strings.HasSuffix(mark, "pause")
	var part, start, end, asked, newest int
	matches := func(format string, numbers ...any) bool {
		_, err := fmt.Sscanf(mark, format, numbers...)
		return err == nil
	}
	switch {
	case a.paused:
		return nil
	case matches("%d had %d %d", &part, &start, &end):
		return a.takePieceEnd(place{part, end}, end-start)
	case matches("%d at %d from %d of %d", &part, &start, &asked, &newest):
		return a.takeAnswer(place{part, start}, asked, newest)
	case matches("%d", &part):
		return a.takePartStart(place{part: part})
	}
	return nil
}

// takePieceEnd places the text before the mark, of which at most size bytes belong to the piece.
func (a *assembler) takePieceEnd(end place, size int) error {
	a.repeating = true
	if !a.lost {
		return nil
	}
	text := a.unplaced
	a.unplaced = nil
	text = text[lengthOf(text, max(0, counted(text)-size)):]
	if a.adrift {
		a.adrift = false
		a.wanted = place{part: max(a.wanted.part, end.part) + 1}
		if err := a.reportGap(); err != nil {
			return err
		}
	}
	start := place{end.part, end.offset - counted(text)}
	if err := a.moveTo(start, false); err != nil || a.lost {
		return err
	}
	return a.takeText(text)
}

func (a *assembler) takeAnswer(start place, asked, newest int) error {
	a.repeating = true
	a.unplaced = nil
	if a.adrift {
		// What was passed on with no place can reach into the newest part.
		a.adrift = false
		a.wanted = place{part: newest + 1}
		if err := a.reportGap(); err != nil {
			return err
		}
	}
	isNotKept := asked <= a.wanted.part && start.part > a.wanted.part
	return a.moveTo(start, isNotKept)
}

func (a *assembler) takePartStart(start place) error {
	if !start.isAfter(a.wanted) {
		a.unplaced = nil
	}
	if err := a.releaseUnplaced(); err != nil {
		return err
	}
	inStep := !a.lost
	isNext := a.adrift || inStep && start.part == a.reading.part+1
	a.adrift = false
	if isNext && start.isAfter(a.wanted) {
		a.wanted = start
		a.wantedReturns = 0
	}
	return a.moveTo(start, inStep)
}

// moveTo takes the place of the stream's next byte. If that is beyond the wanted one, the bytes between are awaited or given up.
func (a *assembler) moveTo(next place, neverComes bool) error {
	a.reading = next
	a.readingReturns = 0
	a.lost = false
	if !next.isAfter(a.wanted) {
		return nil
	}
	if !neverComes && !a.blind {
		a.lost = true
		return nil
	}
	a.wanted = next
	a.wantedReturns = 0
	return a.reportGap()
}

func (a *assembler) reportGap() error {
	if a.ended {
		return nil
	}
	return a.onGap()
}

func (a *assembler) takeText(text []byte) error {
	if a.lost {
		return a.takeUnplaced(text)
	}
	if a.reading.part < a.wanted.part {
		return nil
	}
	known := lengthOf(text, a.wanted.offset-a.reading.offset)
	a.reading.offset += counted(text[:known])
	text = text[known:]
	for a.readingReturns < a.wantedReturns && bytes.HasPrefix(text, carriageReturn) {
		a.readingReturns++
		text = text[1:]
	}
	if len(text) == 0 {
		return nil
	}
	beforeReturns := bytes.TrimRight(text, "\r")
	if len(beforeReturns) > 0 {
		a.readingReturns = 0
	}
	a.readingReturns += len(text) - len(beforeReturns)
	a.reading.offset += counted(text)
	a.wanted = a.reading
	a.wantedReturns = a.readingReturns
	return a.endMarks.write(text)
}

func (a *assembler) takeUnplaced(text []byte) error {
	a.unplaced = append(a.unplaced, text...)
	isNew := a.adrift || a.neverAsked && !a.repeating
	if isNew || len(a.unplaced) > pieceLimit+longestMark {
		return a.releaseUnplaced()
	}
	return nil
}

// releaseUnplaced deals with text that no mark will place. It is passed on only if it is no repeat and cannot be asked for again.
func (a *assembler) releaseUnplaced() error {
	text := a.unplaced
	a.unplaced = nil
	if len(text) == 0 || !a.blind || a.repeating {
		return nil
	}
	if !a.adrift {
		a.adrift = true
		if err := a.reportGap(); err != nil {
			return err
		}
	}
	return a.endMarks.write(text)
}

var carriageReturn = []byte("\r")

// counted gives the number of bytes that move a place.
func counted(text []byte) int { return len(text) - bytes.Count(text, carriageReturn) }

// lengthOf gives the length of the shortest start of a text that has so many counted bytes, or else that of the text.
func lengthOf(text []byte, count int) int {
	length := 0
	for ; length < len(text) && count > 0; length++ {
		if text[length] != '\r' {
			count--
		}
	}
	return length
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
	if err := a.releaseUnplaced(); err != nil {
		return err
	}
	return a.endMarks.flush()
}
