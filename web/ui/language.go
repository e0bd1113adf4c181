package ui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// phrase is English text that the catalogue has. A test finds each by this conversion, and in templates and scripts by t.
type phrase string

// language translates the UI's own text by its catalogue, and the scheduler's stored English by patterns.
type language struct {
	tag       string
	catalogue map[string]string
	reasons   []reasonPattern
}

type reasonPattern struct {
	english    *regexp.Regexp
	translated string
}

var (
	english = &language{tag: "en"}
	chinese = sync.OnceValue(func() *language {
		l := &language{tag: "zh-Hans"}
		readJSON("static/zh.json", &l.catalogue)
		var reasons [][2]string
		readJSON("reasons.zh.json", &reasons)
		for _, pair := range reasons {
			parts := collect(place.Split(pair[0], -1), regexp.QuoteMeta)
			l.reasons = append(l.reasons, reasonPattern{regexp.MustCompile("^" + strings.Join(parts, "(.+?)") + "$"), pair[1]})
		}
		return l
	})
	place = regexp.MustCompile(`\{\d\}`)
)

func readJSON(path string, into any) {
	text, err := files.ReadFile(path)
	err = cmp.Or(err, json.Unmarshal(text, into))
	if err != nil {
		panic(err) // it is embedded
	}
}

// languageOf gives the one that the reader has chosen, or else that their browser prefers.
func languageOf(r *http.Request) *language {
	if strings.HasPrefix(strings.ToLower(cmp.Or(preference(r, "language"), r.Header.Get("Accept-Language"))), "zh") {
		return chinese()
	}
	return english
}

// translate puts values in the places {0}, {1} and so on. In "{0} task|{0} tasks" the first value chooses the form.
func (l *language) translate(text phrase, values ...any) string {
	form, plural, counts := strings.Cut(cmp.Or(l.catalogue[string(text)], string(text)), "|")
	if counts && fmt.Sprint(values[0]) != "1" {
		form = plural
	}
	return fill(form, values)
}

func fill(form string, values []any) string {
	if len(values) == 0 {
		return form
	}
	return place.ReplaceAllStringFunc(form, func(at string) string { return fmt.Sprint(values[at[1]-'0']) })
}

// say translates a reason with those within it. One that no pattern fits, such as an exception, stays as it is.
func (l *language) say(reason string) string {
	for _, pattern := range l.reasons {
		if match := pattern.english.FindStringSubmatch(reason); match != nil {
			return fill(pattern.translated, collect(match[1:], func(part string) any {
				if strings.Contains(part, " ") { // a single word may be an id
					return l.say(part)
				}
				return part
			}))
		}
	}
	return reason
}

// sentence is say with a capital, unless the reason starts with an id.
func (l *language) sentence(reason string) string {
	said := l.say(reason)
	if word, _, _ := strings.Cut(said, " "); slices.Contains([]string{"the", "there", "it", "its", "that", "this", "no", "all", "exit", "exited", "waiting"}, word) {
		return strings.ToUpper(said[:1]) + said[1:]
	}
	return said
}
