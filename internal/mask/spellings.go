package mask

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/medusa-scheduler/medusa/internal/jsontext"
)

// shortestEncoded is the length below which a secret's Base64 or hexadecimal could turn up by chance.
const shortestEncoded = 6

var htmlSafeJSON = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`)

// Spellings gives a secret as it is, and as JSON, Python, HTML, a URL, SQL, a shell, Base64 or hexadecimal has it.
// A secret that is too short to hide has none.
func Spellings(secret string) []string {
	if len(secret) < shortest {
		return nil
	}
	quoted := jsontext.Of(secret)
	asJSON := string(quoted[1 : len(quoted)-1])
	asASCII := escapeNonASCII(asJSON)
	asPython := strings.ReplaceAll(asJSON, `\"`, `"`)
	inPythonQuotes := strings.ReplaceAll(asPython, "'", `\'`)
	inQuery := url.QueryEscape(secret)
	inPath := strings.ReplaceAll(inQuery, "+", "%20")
	asHTML := html.EscapeString(secret)
	forms := []string{
		secret, asJSON, asASCII, htmlSafeJSON.Replace(asASCII), asPython, inPythonQuotes,
		strings.ReplaceAll(asASCII, `\`, `\\`), escapeBytes(asPython), escapeBytes(inPythonQuotes),
		inQuery, inPath, strings.ReplaceAll(inPath, "%2F", "/"),
		asHTML, strings.NewReplacer("&#34;", "&quot;", "&#39;", "&#x27;").Replace(asHTML),
	}
	if strings.Contains(secret, "'") {
		forms = withQuotesEscaped(withQuotesEscaped(forms, "''"), `'"'"'`, `'\''`)
	}
	if len(secret) >= shortestEncoded {
		forms = append(forms, hex.EncodeToString([]byte(secret)))
		forms = append(forms, inBase64(secret)...)
	}
	forms = append(forms, randomRuns(secret)...)
	slices.Sort(forms)
	return slices.Compact(forms)
}

var longRun = regexp.MustCompile(`[A-Za-z0-9]{12,}`)

// randomRuns gives the long runs of letters and digits in a secret, which outlast every kind of escaping.
func randomRuns(secret string) []string {
	isWordOrNumber := func(run string) bool {
		return !strings.ContainsFunc(run, unicode.IsDigit) || !strings.ContainsFunc(run, unicode.IsLetter)
	}
	return slices.DeleteFunc(longRun.FindAllString(secret, -1), isWordOrNumber)
}

func withQuotesEscaped(forms []string, escapes ...string) []string {
	all := slices.Clone(forms)
	for _, form := range forms {
		for _, escape := range escapes {
			all = append(all, strings.ReplaceAll(form, "'", escape))
		}
	}
	return all
}

func escapeNonASCII(text string) string {
	var escaped []byte
	for _, r := range text {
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

// escapeBytes spells a text as Python prints its bytes.
func escapeBytes(text string) string {
	var escaped []byte
	for _, b := range []byte(text) {
		if b < utf8.RuneSelf {
			escaped = append(escaped, b)
		} else {
			escaped = fmt.Appendf(escaped, `\x%02x`, b)
		}
	}
	return string(escaped)
}

// inBase64 gives a secret's own encoding, and the characters that it alone decides at each offset within a longer text.
func inBase64(secret string) []string {
	forms := []string{base64.StdEncoding.EncodeToString([]byte(secret))}
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), secret...))
		first, end := (8*offset+5)/6, 8*(offset+len(secret))/6
		forms = append(forms, encoded[first:end])
	}
	return forms
}
