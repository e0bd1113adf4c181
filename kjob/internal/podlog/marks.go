package podlog

import (
	"bytes"
	"slices"
)

// longestMark is the most bytes of a mark after its prefix.
const longestMark = 64

// markFilter takes one kind of the keeper's marks out of a text that arrives in pieces. A mark can begin within a line.
type markFilter struct {
	prefix []byte
	// onText gets all that is not a mark. onMark gets what lies between the prefix and the closing bracket.
	onText func(text []byte) error
	onMark func(rest string) error
	// held may be the beginning of a mark.
	held []byte
}

func (f *markFilter) write(text []byte) error {
	if len(f.held) > 0 {
		text = slices.Concat(f.held, text)
		f.held = nil
	}
	plain := 0
	for {
		found := bytes.IndexByte(text[plain:], f.prefix[0])
		if found < 0 {
			return f.onText(text)
		}
		plain += found
		rest, length, undecided := f.match(text[plain:])
		if undecided {
			f.held = bytes.Clone(text[plain:])
			return f.onText(text[:plain])
		}
		if length == 0 {
			plain++
			continue
		}
		if err := f.onText(text[:plain]); err != nil {
			return err
		}
		if err := f.onMark(rest); err != nil {
			return err
		}
		text = text[plain+length:]
		plain = 0
	}
}

// match gives the length of the mark with which a text begins, or 0. It is undecided if the text ends too soon to tell.
func (f *markFilter) match(text []byte) (rest string, length int, undecided bool) {
	after, hasPrefix := bytes.CutPrefix(text, f.prefix)
	if !hasPrefix {
		return "", 0, bytes.HasPrefix(f.prefix, text)
	}
	line, _, isWhole := bytes.Cut(after, []byte("\n"))
	// A mark that was cut short can have the next one joined to it.
	if len(line) > longestMark || bytes.IndexByte(line, f.prefix[0]) >= 0 {
		return "", 0, false
	}
	if !isWhole {
		return "", 0, true
	}
	inner, isClosed := bytes.CutSuffix(line, []byte("]"))
	if !isClosed {
		return "", 0, false
	}
	return string(inner), len(f.prefix) + len(line) + 1, false
}

// flush passes on what was held back, once no more text will come.
func (f *markFilter) flush() error {
	held := f.held
	f.held = nil
	return f.onText(held)
}
