package mask

import (
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/medusa-scheduler/medusa/internal/jsontext"
)

// escape gives a text as some language has it between its quotes.
type escape func(string) string

var (
	// quotings put a text in the quotes of JSON, Python, SQL, CSV or a shell.
	quotings = []escape{
		inJSON, inASCIIJSON, chain(inASCIIJSON, replacing("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`)),
		inPython, chain(inPython, backslashing("'")),
		chain(inPython, asciiRunes), chain(inPython, backslashing("'"), asciiRunes),
		chain(inPython, asciiBytes(`\x%02x`)), chain(inPython, backslashing("'"), asciiBytes(`\x%02x`)),
		replacing("'", "''"), replacing(`"`, `""`),
		replacing("'", `'"'"'`), inShellQuotes, inDollarQuotes, backslashing("\\\"$`"), backslashing(shellSigns + ","), asTracedWords,
	}
	// encodings put a text in a URL or in HTML.
	encodings = []escape{
		url.QueryEscape, chain(url.QueryEscape, replacing("+", "%20")), chain(url.QueryEscape, replacing("+", "%20", "%2F", "/")),
		html.EscapeString, chain(html.EscapeString, replacing("&#34;", "&quot;", "&#39;", "&#x27;")),
	}

	inShellQuotes = replacing("'", `'\''`)
	// inDollarQuotes is how Bash quotes a word that its locale cannot print.
	inDollarQuotes = chain(backslashing(`\'`), replacing("\n", `\n`, "\r", `\r`, "\t", `\t`), asciiBytes(`\%03o`))
	needsNoEscape  = regexp.MustCompile(`^[\w.-]*$`)
)

const shellSigns = " !\"$&'()*;<>?[\\]^`{|}"

func chain(steps ...escape) escape {
	return func(text string) string {
		for _, step := range steps {
			text = step(text)
		}
		return text
	}
}

func replacing(pairs ...string) escape { return strings.NewReplacer(pairs...).Replace }

func backslashing(signs string) escape {
	var pairs []string
	for _, sign := range signs {
		pairs = append(pairs, string(sign), `\`+string(sign))
	}
	return replacing(pairs...)
}

func inJSON(text string) string {
	quoted := jsontext.Of(text)
	return string(quoted[1 : len(quoted)-1])
}

func inPython(text string) string { return strings.ReplaceAll(inJSON(text), `\"`, `"`) }

func inASCIIJSON(text string) string {
	var escaped []byte
	for _, r := range inJSON(text) {
		if r < utf8.RuneSelf {
			escaped = append(escaped, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return string(escaped)
}

// asciiRunes spells letters as Python's ascii does.
func asciiRunes(text string) string {
	var escaped []byte
	for _, r := range text {
		switch {
		case r < utf8.RuneSelf:
			escaped = append(escaped, byte(r))
		case r <= unicode.MaxLatin1:
			escaped = fmt.Appendf(escaped, `\x%02x`, r)
		case utf16.RuneLen(r) == 1:
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		default:
			escaped = fmt.Appendf(escaped, `\U%08x`, r)
		}
	}
	return string(escaped)
}

// asciiBytes spells each byte beyond ASCII in a format.
func asciiBytes(format string) escape {
	return func(text string) string {
		var escaped []byte
		for _, b := range []byte(text) {
			if b < utf8.RuneSelf {
				escaped = append(escaped, b)
			} else {
				escaped = fmt.Appendf(escaped, format, b)
			}
		}
		return string(escaped)
	}
}

// asTracedWords is how set -x shows a variable that the shell has split into words.
func asTracedWords(text string) string {
	words := strings.Fields(text)
	if len(words) < 2 {
		return text
	}
	for i, word := range words {
		if strings.ContainsAny(word, shellSigns) {
			words[i] = "'" + inShellQuotes(word) + "'"
		}
	}
	return strings.Join(words, " ")
}
