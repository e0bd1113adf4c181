// Package i18n keeps Medusa's words as data until a reader's language is known.
//
// There are two kinds of words:
//
//   - A Text may be stored. It is the code of a Phrase with its arguments, so a page can show it in either language,
//     and its wording can change after it was stored. Package reasons defines the phrases.
//   - A Refusal is only ever sent back to whoever asked. Its English format is the key to its Chinese one in
//     refusals.zh.json.
//
// Words that are not Medusa's, such as an exception or a message from Kubernetes, are a verbatim Text. So is a reason
// that was stored as an English sentence. A verbatim Text reads the same in every language.
package i18n

// Language is one that Medusa speaks.
type Language int

// The languages.
const (
	English Language = iota
	Chinese
)
