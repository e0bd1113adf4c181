package podlog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"
)

// logCursor copies a log with timestamps through any number of streams, passing on each byte once.
type logCursor struct {
	out io.Writer
	// onBreak is called at each place where lines may be missing, before the text that follows it is written.
	onBreak func() error
	// distrustsLongLines makes a break of each long line before a rotation. The node joins such a line from
	// several records, and may skip some of them.
	distrustsLongLines bool

	// The cursor's place is the last line that it has begun. stamp is that line's timestamp, rank is its number among
	// its neighbours with the same timestamp, and written is how much of the line has been passed on.
	stamp   time.Time
	rank    int
	written int

	newest time.Time // differs from stamp when stdout and stderr were stamped out of order
	total  int64     // bytes so far, counted about as the node's file counts them
	first  time.Time
	// burst is the value of total before the last lines that came with no pause between them.
	burst int64

	// breaks are the stamps at which the node began new files, as far as the cursor has not come to them.
	breaks []time.Time
	// atBreak is set from a break until more is written.
	atBreak bool
}

const (
	// recordBytes is the most that a runtime puts in one record of the node's file.
	recordBytes = 16 << 10
	burstPause  = 100 * time.Millisecond
)

// writeError tells a failure of the destination from a failure of the stream.
type writeError struct{ error }

func (e writeError) Unwrap() error { return e.error }

// since is where the next stream must begin: in whole seconds, and with room for stamps out of order.
func (c *logCursor) since() time.Time {
	if c.stamp.IsZero() {
		return time.Time{}
	}
	return c.stamp.Add(-time.Second).Truncate(time.Second)
}

// wholeLine is a number of bytes to skip that covers any line.
const wholeLine = math.MaxInt

// streamPlace is how far one stream has been read.
type streamPlace struct {
	// seeking is set until the stream has reached the cursor's place.
	seeking bool
	stamp   time.Time
	rank    int
}

// copy reads one stream to its end.
func (c *logCursor) copy(stream io.Reader) error {
	reader := bufio.NewReaderSize(stream, 32<<10)
	place := streamPlace{seeking: !c.stamp.IsZero()}
	var complaint error
	for {
		piece, err := reader.ReadSlice('\n')
		if len(piece) == 0 {
			return endOfStream(err, complaint)
		}
		stamp, text, stamped := cutStamp(piece)
		skip := wholeLine
		if stamped {
			complaint = nil
			skip = c.nextLine(&place, stamp)
			if err := c.passBreaks(); err != nil {
				return err
			}
		} else {
			complaint = nodeComplaint(piece)
		}

		// A line that is longer than the buffer comes in several pieces.
		for {
			known := min(skip, len(text))
			skip -= known
			if err := c.write(text[known:]); err != nil {
				return err
			}
			if !errors.Is(err, bufio.ErrBufferFull) {
				break
			}
			text, err = reader.ReadSlice('\n')
		}
		if err != nil {
			return endOfStream(err, complaint)
		}
	}
}

// nextLine moves a stream on to a line with this stamp, and says how much of the line an earlier stream has passed on.
func (c *logCursor) nextLine(place *streamPlace, stamp time.Time) (skip int) {
	place.rank++
	if !stamp.Equal(place.stamp) {
		place.stamp = stamp
		place.rank = 1
	}
	if place.seeking && stamp.After(c.newest) {
		place.seeking = false
		c.expectBreak(stamp)
	}
	switch {
	case !place.seeking:
		c.begin(stamp, place.rank)
		return 0
	case stamp.Equal(c.stamp) && place.rank == c.rank:
		place.seeking = false
		return c.written
	default:
		return wholeLine
	}
}

func (c *logCursor) begin(stamp time.Time, rank int) {
	c.stamp = stamp
	c.rank = rank
	c.written = 0
	if c.first.IsZero() {
		c.first = stamp
	}
	if stamp.Sub(c.newest) > burstPause {
		c.burst = c.total
	}
	c.total += int64(len(time.RFC3339Nano))
	if stamp.After(c.newest) {
		c.newest = stamp
	}
}

// expectBreak says that lines may be missing before the first line that has this stamp or a later one.
func (c *logCursor) expectBreak(stamp time.Time) {
	if !slices.ContainsFunc(c.breaks, stamp.Equal) {
		c.breaks = append(c.breaks, stamp)
	}
}

func (c *logCursor) passBreaks() error {
	expected := len(c.breaks)
	c.breaks = slices.DeleteFunc(c.breaks, func(at time.Time) bool { return !at.After(c.newest) })
	if len(c.breaks) == expected {
		return nil
	}
	return c.noteBreak()
}

func (c *logCursor) noteBreak() error {
	if c.atBreak {
		return nil
	}
	c.atBreak = true
	if err := c.onBreak(); err != nil {
		return writeError{err}
	}
	return nil
}

func (c *logCursor) write(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	if c.distrustsLongLines && len(c.breaks) > 0 && c.written+len(text) > recordBytes {
		if err := c.noteBreak(); err != nil {
			return err
		}
	}
	c.atBreak = false
	if _, err := c.out.Write(text); err != nil {
		return writeError{err}
	}
	c.written += len(text)
	c.total += int64(len(text))
	return nil
}

func cutStamp(line []byte) (stamp time.Time, text []byte, ok bool) {
	head, text, found := bytes.Cut(line, []byte(" "))
	stamp, err := time.Parse(time.RFC3339Nano, string(head))
	return stamp, text, found && err == nil
}

var errLogRemoved = errors.New("the node has removed the container's log")

// nodeComplaint reads a line with no stamp, which is how a node reports trouble once it has answered 200.
func nodeComplaint(line []byte) error {
	if bytes.HasPrefix(line, []byte("unable to retrieve container logs")) || bytes.Contains(line, []byte("no such file or directory")) {
		return errLogRemoved
	}
	if bytes.HasPrefix(line, []byte("failed to ")) {
		return fmt.Errorf("%.200s", bytes.TrimSpace(line))
	}
	return errors.New("the node sent a broken line") // The line may be the script's, so it is not quoted.
}

func endOfStream(err, complaint error) error {
	if errors.Is(err, io.EOF) {
		return complaint
	}
	return err
}
