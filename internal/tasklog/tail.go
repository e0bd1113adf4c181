package tasklog

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxLastLineBytes limits the line that a shell task can return as its XCom.
const MaxLastLineBytes = 512 << 10

// tail keeps the end of a stream in bounded memory.
type tail struct {
	kept []byte
	cut  bool
}

func (t *tail) add(output []byte) {
	t.kept = append(t.kept, output...)
	if len(t.kept) > 2*MaxLastLineBytes {
		const lineEnds = 3 // the line's own CR LF, and the LF before it
		end := t.kept[len(t.kept)-MaxLastLineBytes-lineEnds:]
		t.kept = append(t.kept[:0], end...)
		t.cut = true
	}
}

func (t *tail) lastLine() (string, bool) {
	text := bytes.TrimSuffix(t.kept, []byte("\n"))
	start := bytes.LastIndexByte(text, '\n') + 1
	line := bytes.TrimRightFunc(text[start:], unicode.IsSpace)
	if len(line) > MaxLastLineBytes || (start == 0 && t.cut) {
		return "", false
	}
	return escapeInvalid(line), true
}

// escapeInvalid spells each byte that is not UTF-8 as Airflow does, such as \xe9.
func escapeInvalid(line []byte) string {
	var text strings.Builder
	for len(line) > 0 {
		character, size := utf8.DecodeRune(line)
		if character == utf8.RuneError && size == 1 {
			fmt.Fprintf(&text, `\x%02x`, line[0])
		} else {
			text.Write(line[:size])
		}
		line = line[size:]
	}
	return text.String()
}
