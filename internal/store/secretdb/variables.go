package secretdb

import (
	"bytes"
	"encoding/json"

	"github.com/medusa-scheduler/medusa/internal/jsontext"
	"github.com/medusa-scheduler/medusa/internal/mask"
)

// packedStart begins a Variable that is stored with a list of secrets. It is not UTF-8, so no text begins with it.
var packedStart = []byte("\xffsecrets")

type packedVariable struct {
	Text    []byte   `json:"text"`
	Secrets []string `json:"secrets"`
}

// PackVariable gives what must be encrypted for a Variable: its text, with those of its author's secrets that are in it.
func PackVariable(text string, secrets []string) ([]byte, error) {
	held := mask.New(secrets...).Found(jsontext.Of(text))
	if len(held) == 0 {
		return []byte(text), nil
	}
	packed, err := json.Marshal(packedVariable{Text: []byte(text), Secrets: held})
	return bytes.Join([][]byte{packedStart, packed}, nil), err
}

// UnpackVariable undoes PackVariable.
func UnpackVariable(stored []byte) (text string, secrets []string) {
	var packed packedVariable
	rest, isPacked := bytes.CutPrefix(stored, packedStart)
	if !isPacked || json.Unmarshal(rest, &packed) != nil {
		return string(stored), nil
	}
	return string(packed.Text), packed.Secrets
}
