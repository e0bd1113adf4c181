package kjob

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"time"
)

// logCursor copies a stamped log through any number of streams, passing on each byte once.
// Its place is the last line begun: that line's stamp, its rank among neighbours with the same stamp,
// and how much of it has been written.
type logCursor struct {
	out io.Writer

	stamp   time.Time
	rank    int
	written int
	newest  time.Time // differs from stamp when stdout and stderr were stamped out of order
	total   int64     // bytes so far, counted about as the node's file counts them
	// rotated is set when a stream no longer reached back to our place.
	rotated bool
}

// writeError tells a failure of the destination from one of the stream.
type writeError struct{ error }

func (e writeError) Unwrap() error { return e.error }

// since is where the next stream must begin: in whole seconds, and with room for stamps out of order.
func (c *logCursor) since() time.Time {
	if c.stamp.IsZero() {
		return time.Time{}
	}
	return c.stamp.Add(-time.Second).Truncate(time.Second)
}

// copy reads one stream to its end.
func (c *logCursor) copy(stream io.Reader) error {
	reader := bufio.NewReaderSize(stream, 32<<10)
	seeking := !c.stamp.IsZero()
	var previous time.Time
	var rank int
	var complaint error
	for {
		piece, err := reader.ReadSlice('\n')
		if len(piece) == 0 {
			return endOfStream(err, complaint)
		}
		stamp, text, stamped := cutStamp(piece)
		skip := -1 // how much of the line was written before; -1 is all of it
		if stamped {
			rank++
			if !stamp.Equal(previous) {
				previous, rank = stamp, 1
			}
			complaint = nil
			if seeking && stamp.After(c.newest) {
				seeking, c.rotated = false, true
			}
			if !seeking {
				c.begin(stamp, rank)
				skip = 0
			} else if stamp.Equal(c.stamp) && rank == c.rank {
				seeking, skip = false, c.written
			}
		} else {
			complaint = nodeComplaint(piece)
		}

		for {
			if skip >= 0 {
				known := min(skip, len(text))
				skip -= known
				if err := c.write(text[known:]); err != nil {
					return err
				}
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

func (c *logCursor) begin(stamp time.Time, rank int) {
	c.stamp = stamp
	c.rank = rank
	c.written = 0
	c.total += int64(len(time.RFC3339Nano))
	if stamp.After(c.newest) {
		c.newest = stamp
	}
}

func (c *logCursor) write(text []byte) error {
	if len(text) == 0 {
		return nil
	}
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
		return errors.New(oneLine(string(line[:min(len(line), 200)])))
	}
	return errors.New("the node sent a broken line") // which may be the script's, so it is not quoted
}

func endOfStream(err, complaint error) error {
	if errors.Is(err, io.EOF) {
		return complaint
	}
	return err
}
