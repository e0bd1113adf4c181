package i18n

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
)

//go:embed refusals.zh.json
var chineseRefusalsJSON []byte

// ChineseRefusals gives the Chinese format of each refusal, by its English format.
var ChineseRefusals = sync.OnceValue(func() map[string]string {
	var formats map[string]string
	if err := json.Unmarshal(chineseRefusalsJSON, &formats); err != nil {
		panic(err) // The file is embedded, and a test reads it.
	}
	return formats
})

// rendered holds words that are already spelt out in every language.
var rendered = Define("rendered", "%[1]s", "%[2]s")

// Refusal is an error that tells a person what is wrong with a request.
type Refusal struct {
	format string
	args   []any
}

// Refusef makes a Refusal. The format must be a constant with an entry in refusals.zh.json, which a test checks.
func Refusef(format string, args ...any) Refusal {
	if false {
		_ = fmt.Sprintf(format, args...) // This makes go vet check the callers' arguments.
	}
	return Refusal{format: format, args: args}
}

func (r Refusal) Error() string { return fmt.Sprintf(r.format, r.args...) }

// Text gives the refusal in every language.
func (r Refusal) Text() Text {
	// A format with no words of its own, such as "%s: %v", needs no entry.
	format := cmp.Or(ChineseRefusals()[r.format], r.format)
	args := make([]any, len(r.args))
	for i, arg := range r.args {
		switch arg := arg.(type) {
		case Text:
			args[i] = arg.In(Chinese)
		case error:
			args[i] = FromError(arg).In(Chinese)
		default:
			args[i] = arg
		}
	}
	return rendered.With(r.Error(), fmt.Sprintf(format, args...))
}

// Err gives an error that FromError turns back into the text.
func (t Text) Err() error { return textError{t} }

type textError struct{ text Text }

func (e textError) Error() string { return e.text.String() }
func (e textError) Text() Text    { return e.text }

// translatable is an error that has its words in every language.
type translatable interface {
	error
	Text() Text
}

// FromError gives an error's message. What a Refusal or a Text has put in it is translated, and the rest is verbatim.
func FromError(err error) Text {
	message := err.Error()
	inner, found := errors.AsType[translatable](err)
	switch {
	case !found:
		return Verbatim(message)
	case inner.Error() == message:
		return inner.Text()
	default:
		return rendered.With(message, strings.Replace(message, inner.Error(), inner.Text().In(Chinese), 1))
	}
}
