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

	"github.com/medusa-scheduler/medusa/internal/i18n"
)

// phrase is English text that the catalogue has. A test finds each by this conversion, and in templates and scripts by t.
type phrase string

// language translates the UI's own text by its catalogue. Reasons and refusals bring their translations with them.
type language struct {
	i18n.Language
	tag       string
	catalogue map[string]string
}

var (
	english = &language{Language: i18n.English, tag: "en"}
	chinese = sync.OnceValue(func() *language {
		l := &language{Language: i18n.Chinese, tag: "zh-Hans"}
		readJSON("static/zh.json", &l.catalogue)
		return l
	})
	place = regexp.MustCompile(`\{\d\}`)
)

func readJSON(path string, into any) {
	text, err := files.ReadFile(path)
	if err != nil {
		panic(err) // The file is embedded.
	}
	if err := json.Unmarshal(text, into); err != nil {
		panic(err) // A test reads the file.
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

// say renders a reason or a refusal.
func (l *language) say(text i18n.Text) string { return text.In(l.Language) }

// ordinaryWords are those with which a reason may start, and that cannot be taken for an id.
var ordinaryWords = []string{"the", "there", "it", "its", "that", "this", "no", "all", "exit", "exited", "waiting"}

// sentence is say with a capital, unless the text may start with an id.
func (l *language) sentence(text i18n.Text) string {
	said := l.say(text)
	if word, _, _ := strings.Cut(said, " "); slices.Contains(ordinaryWords, word) {
		return strings.ToUpper(said[:1]) + said[1:]
	}
	return said
}
