package mask

import (
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	// shortestEncoded is the length below which a secret's Base64 or hexadecimal could turn up by chance.
	shortestEncoded = 6
	// longestPassword bounds the secrets that get every spelling. A longer one is a key or a document, whose lines and
	// random runs are hidden by themselves.
	longestPassword = 256
)

// Spellings gives a secret as it is, as JSON, Python, HTML, a URL, SQL, CSV or a shell has it, and each of those quoted
// once more. It adds Base64, hexadecimal, and the pieces into which a secret may be broken.
// A secret that is too short to hide has none.
func Spellings(secret string) []string {
	if len(secret) < shortest {
		return nil
	}
	forms := escaped([]string{secret}, quotings, encodings)
	if len(secret) <= longestPassword {
		forms = escaped(forms, quotings)
		forms = append(forms, escaped([]string{inJSON(secret), inASCIIJSON(secret)}, encodings)...)
		forms = append(forms, escaped(pieces(secret), quotings)...)
		forms = append(forms, wrappedEnds(secret)...)
	}
	if len(secret) >= shortestEncoded {
		forms = append(forms, hex.EncodeToString([]byte(secret)))
		forms = append(forms, inBase64(secret)...)
	}
	forms = append(forms, randomRuns(secret)...)
	slices.Sort(forms)
	return slices.Compact(forms)
}

// escaped gives some texts, and what each escape makes of each.
func escaped(texts []string, escapes ...[]escape) []string {
	forms := slices.Clone(texts)
	for _, text := range texts {
		if needsNoEscape.MatchString(text) {
			continue
		}
		for _, escape := range slices.Concat(escapes...) {
			forms = append(forms, escape(text))
		}
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

// pieces gives the shortest distinct rows of words in a secret of one line, which a program may wrap at any space.
// The rows overlap, so together they cover each wrapped line that is distinct.
func pieces(secret string) (found []string) {
	words := strings.Split(secret, " ")
	if len(words) == 1 || strings.Contains(secret, "\n") {
		return nil
	}
	row := func(start, end int) string { return strings.Join(words[start:end], " ") }
	for start := range words {
		for end := start + 1; end <= len(words); end++ {
			if !isDistinct(row(start, end)) {
				continue
			}
			isCovered := end-start > 2 && isDistinct(row(start, end-1)) && isDistinct(row(start+1, end))
			if isCovered {
				break
			}
			found = append(found, row(start, end))
		}
	}
	return found
}

// wrappedEnds gives the first and the last words of a secret as Python's pprint leaves them on a line of their own.
// They are too ordinary to hide without their quotes.
func wrappedEnds(secret string) (found []string) {
	for at, r := range secret {
		if r != ' ' {
			continue
		}
		head, tail := secret[:at], secret[at+1:]
		if !isDistinct(head) {
			found = append(found, "'"+head+" '")
		}
		if !isDistinct(tail) {
			found = append(found, "  '"+tail+"'", " '"+tail+"')")
		}
	}
	return found
}

var longRun = regexp.MustCompile(`[A-Za-z0-9]{12,}`)

// randomRuns gives the long runs of letters and digits in a secret, which outlast every kind of escaping.
func randomRuns(secret string) []string {
	isWordOrNumber := func(run string) bool {
		return !strings.ContainsFunc(run, unicode.IsDigit) || !strings.ContainsFunc(run, unicode.IsLetter)
	}
	return slices.DeleteFunc(longRun.FindAllString(secret, -1), isWordOrNumber)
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
