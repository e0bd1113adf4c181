package i18n

import (
	"database/sql"
	"database/sql/driver"
	"strings"
)

// A task's output can be anything, and these limits keep a Text within a TEXT column.
const (
	maxStoredBytes   = 16 << 10
	maxArgumentBytes = 1 << 10
)

// codedPrefix starts the stored form of every Text that is not plain words.
const codedPrefix = `{"code":`

// Text is a phrase with its arguments, or verbatim words. The zero value is empty, and equal texts compare equal.
//
// A database gets the code and the arguments. JSON, fmt and templates get English.
type Text struct {
	// stored is the words themselves, or a node as JSON, such as {"code":"pool_full","args":["db","4"]}.
	stored string
}

// Verbatim wraps words that Medusa did not write and cannot translate.
func Verbatim(words string) Text { return node{words: words}.text() }

// IsZero reports whether the text is empty.
func (t Text) IsZero() bool { return t.stored == "" }

// In renders the text.
func (t Text) In(language Language) string { return t.parse().render(language) }

// String renders the text in English.
func (t Text) String() string { return t.In(English) }

// Edit applies a change, such as the masking of secrets, to every part of the text that is not a phrase.
func (t Text) Edit(change func(string) string) Text { return t.parse().edit(change).text() }

// MarshalText implements encoding.TextMarshaler.
func (t Text) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Text) UnmarshalText(words []byte) error {
	*t = Verbatim(string(words))
	return nil
}

// Value implements driver.Valuer.
func (t Text) Value() (driver.Value, error) {
	if len(t.stored) > maxStoredBytes && strings.HasPrefix(t.stored, codedPrefix) {
		// Cutting the JSON would leave it unreadable, so the arguments are cut.
		t = t.Edit(func(words string) string { return shorten(words, maxArgumentBytes) })
	}
	return shorten(t.stored, maxStoredBytes), nil
}

// Scan implements sql.Scanner.
func (t *Text) Scan(source any) error {
	var column sql.NullString
	err := column.Scan(source)
	t.stored = column.String
	return err
}

func shorten(words string, limit int) string {
	if len(words) > limit {
		words = words[:limit] + "…"
	}
	return strings.ToValidUTF8(words, "\uFFFD")
}
