package i18n

import (
	"fmt"
	"maps"
	"slices"
)

// Phrase is a sentence, or a part of one, in every language.
type Phrase struct {
	// Code names the phrase in the database.
	Code string
	// Formats are for fmt, by Language. Every argument reaches them as a string, so they use only %s and %q.
	Formats [2]string
}

// phrases is filled while packages are initialised, and only read afterwards.
var phrases = map[string]*Phrase{}

// Define adds a phrase. Stored texts refer to it, so after a release its code and its arguments must stay as they are.
func Define(code, english, chinese string) *Phrase {
	if phrases[code] != nil {
		panic("two phrases have the code " + code)
	}
	phrases[code] = &Phrase{Code: code, Formats: [2]string{English: english, Chinese: chinese}}
	return phrases[code]
}

// Phrases gives all that are defined.
func Phrases() []*Phrase { return slices.Collect(maps.Values(phrases)) }

// With fills in the phrase. An argument that is a Text is translated with the phrase, and any other is printed now.
func (p *Phrase) With(args ...any) Text {
	filled := node{Code: p.Code}
	for _, arg := range args {
		if inner, isText := arg.(Text); isText {
			filled.Args = append(filled.Args, inner.parse())
		} else {
			filled.Args = append(filled.Args, node{words: fmt.Sprint(arg)})
		}
	}
	return filled.text()
}
