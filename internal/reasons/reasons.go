// Package reasons lists, in English and Chinese, every reason that Medusa gives for the state of a run or a task.
//
// A reason is stored as a code and its arguments, and is rendered when somebody reads it. Its wording may change at
// any time. Its code and its arguments must not change after a release, because stored reasons refer to them.
package reasons

import (
	"time"

	"github.com/medusa-scheduler/medusa/internal/i18n"
)

// Reason says why something waits, or why it ended without running. The zero value is no reason.
type Reason struct {
	Code Code      `json:"code"`
	Text i18n.Text `json:"text"`
}

// IsZero reports whether there is no reason.
func (r Reason) IsZero() bool { return r.Code == "" }

// Code is the kind of a reason. Programs read it from the API, and several reasons may share one.
type Code string

// Because gives a reason of this kind.
func (c Code) Because(text i18n.Text) Reason { return Reason{Code: c, Text: text} }

// Template is a reason that still lacks its arguments.
type Template struct {
	code   Code
	phrase *i18n.Phrase
}

// define adds a reason. name is unique, and is what the database stores. The formats use only %s and %q.
func define(code Code, name, english, chinese string) Template {
	return Template{code: code, phrase: i18n.Define(name, english, chinese)}
}

// With fills in the arguments.
func (t Template) With(args ...any) Reason { return t.code.Because(t.phrase.With(args...)) }

// Time spells a time for a reason.
func Time(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// LocalTime spells a time of a DAG's schedule for a reason.
func LocalTime(t time.Time, zone *time.Location) string {
	return t.In(zone).Format("2006-01-02 15:04 MST")
}
