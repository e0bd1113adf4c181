package mask

import (
	"encoding/json"
	"html"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/medusa-scheduler/medusa/internal/jsontext"
)

// Always is a name under which every value is a secret.
const Always = "secret"

// In gives the secrets within named data, such as an XCom or a conf. The text may be JSON.
func In(name, text string) []string { return InWithWords("", name, text) }

// InWithWords is In with further sensitive words, which are given as Airflow's setting sensitive_var_conn_names has them.
func InWithWords(words, name, text string) []string { return find(dataNames(words), name, text) }

// InSetting is InWithWords for a Variable or a Connection, in which each [Sensitive] name counts.
func InSetting(words, name, text string) []string { return find(settingNames(words), name, text) }

func find(names *names, name, text string) []string {
	f := finder{names: names}
	f.text(f.labelOf([]string{name}), text)
	return f.secrets()
}

// Distinct gives those secrets of a named text that can be hidden where nobody has read them. It leaves out what may be an
// ordinary word, and the harmless parts of a secret document, such as the project in a key file.
func Distinct(name, text string) []string {
	f := finder{names: dataNames(""), onlyDistinct: true}
	f.text(f.labelOf([]string{name}), text)
	return f.secrets()
}

// Environment gives the Masker of the distinct secrets in this process's environment, which its tasks inherit.
var Environment = sync.OnceValue(func() *Masker {
	var secrets []string
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "AIRFLOW_CONN_") {
			name = "" // A Connection's id says nothing about which of its parts are secret.
		}
		if name != "PWD" && name != "OLDPWD" {
			secrets = append(secrets, Distinct(name, value)...)
		}
	}
	return New(secrets...)
})

// label is what the names around a value say of it.
type label struct {
	// isSecret is set if any of the names is sensitive. isDirect is set if the nearest is, and does not merely describe a secret.
	isSecret, isDirect bool
	describes          bool
}

type finder struct {
	names        *names
	onlyDistinct bool
	found        []string
}

func (f *finder) secrets() []string {
	slices.Sort(f.found)
	return slices.Compact(f.found)
}

func (f *finder) labelOf(names []string) (l label) {
	for _, name := range names {
		if name == "" {
			continue
		}
		isSensitive := f.names.isSensitive(name)
		l.isSecret = l.isSecret || isSensitive
		l.describes = isSensitive && !f.names.isSurelySecret(name)
		l.isDirect = isSensitive && !l.describes
	}
	return l
}

func (f *finder) text(l label, text string) {
	text = strings.TrimSpace(text)
	if isDocument(text) {
		f.document(l, text)
		return
	}
	if l.isSecret {
		f.keep(l, text)
	}
	for _, part := range embedded(text, f.names) {
		secret := text[part.start:part.end]
		direct := label{isSecret: true, isDirect: true}
		f.keep(direct, secret)
		f.keep(direct, html.UnescapeString(secret))
		f.keep(direct, withoutBackslashes(secret))
		for _, decode := range []func(string) (string, error){url.PathUnescape, url.QueryUnescape} {
			if decoded, err := decode(secret); err == nil {
				f.keep(direct, decoded)
			}
		}
	}
}

var withoutBackslashes = replacing(`\\`, `\`, `\'`, `'`, `\"`, `"`)

func (f *finder) document(outer label, text string) {
	eachValue(json.RawMessage(text), f.names, func(value string, names []string, at jsontext.Place) string {
		l := f.labelOf(names)
		l.isSecret = l.isSecret || outer.isSecret
		if strings.Join(names, "") == "" {
			l = outer
		}
		isAmount := at.IsNumber && l.describes
		if !at.IsKey && !isAmount {
			f.text(l, value)
		}
		return value
	})
}

func (f *finder) keep(l label, secret string) {
	if !f.onlyDistinct {
		f.found = append(f.found, withLines(secret)...)
		return
	}
	if !l.isDirect || !isDistinct(secret) {
		return
	}
	f.found = append(f.found, secret)
	const shortestLine = 16
	for _, line := range withLines(secret) {
		if len(line) >= shortestLine && !strings.Contains(line, " ") {
			f.found = append(f.found, line)
		}
	}
}

// emptyWords hide nothing, and are common in logs.
var emptyWords = []string{"true", "false", "none", "null", Hidden}

// withLines gives a secret and each of its lines, since a program may print those one by one.
func withLines(secret string) (all []string) {
	candidates := []string{secret}
	if strings.ContainsAny(secret, "\r\n") {
		candidates = append(candidates, strings.FieldsFunc(secret, func(r rune) bool { return r == '\r' || r == '\n' })...)
	}
	for _, candidate := range candidates {
		candidate = strings.TrimSpace(candidate)
		if len(candidate) >= shortest && !slices.Contains(emptyWords, strings.ToLower(candidate)) {
			all = append(all, candidate)
		}
	}
	return all
}

// isDistinct reports whether a text is unlikely to turn up by chance, as a word, a name or a small number would.
func isDistinct(secret string) bool {
	const shortestMixed, shortestNumber, shortestWord = 6, 8, 12
	hasDigit := strings.ContainsFunc(secret, unicode.IsDigit)
	isNumber := hasDigit && strings.Trim(secret, "0123456789.-") == ""
	isOdd := func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune(" _-.", r) }
	switch {
	case isNumber:
		return len(secret) >= shortestNumber
	case strings.ContainsFunc(secret, isOdd):
		return len(secret) >= shortestMixed
	default:
		return len(secret) >= shortestWord
	}
}

// isDocument reports whether a text is a JSON object, array or string.
func isDocument(text string) bool {
	text = strings.TrimSpace(text)
	return text != "" && strings.ContainsRune(`{["`, rune(text[0])) && json.Valid([]byte(text))
}
