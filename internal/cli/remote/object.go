package remote

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// Object is a JSON object, kept whole so that -o json prints all that the API gave. Its readers give the zero
// value for a field that is null or missing.
type Object map[string]any

// Parse reads an object, whose numbers keep their digits.
func Parse(text []byte) (object Object, ok bool) {
	ok = decode(text, &object)
	return object, ok
}

func decode(text []byte, object any) bool {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return json.Valid(text) && bytes.TrimSpace(text)[0] == '{' && decoder.Decode(object) == nil
}

// Text gives a string, or a number's digits.
func (o Object) Text(key string) string {
	if number, ok := o[key].(json.Number); ok {
		return number.String()
	}
	text, _ := o[key].(string)
	return text
}

// Number gives a whole number.
func (o Object) Number(key string) int {
	number, _ := strconv.Atoi(o.Text(key))
	return number
}

// Is gives a boolean.
func (o Object) Is(key string) bool { return o[key] == true }

// Child gives an object.
func (o Object) Child(key string) Object {
	child, _ := o[key].(map[string]any)
	return child
}

// List gives an array of objects, and never nil.
func (o Object) List(key string) []Object {
	items, _ := o[key].([]any)
	objects := make([]Object, len(items))
	for i, item := range items {
		objects[i], _ = item.(map[string]any)
	}
	return objects
}
