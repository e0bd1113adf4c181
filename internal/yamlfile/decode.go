package yamlfile

import (
	"cmp"
	"encoding"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Unmarshaler is a type that reads itself. It makes its errors with Value.Errorf.
type Unmarshaler interface{ UnmarshalValue(Value) error }

// Decode fills what target points to, and leaves alone whatever the file omits or leaves empty.
//
// A struct's keys are its `yaml` tags, or its exported fields' names in lower case; any other key is an error.
// Maps have string keys. The error of an encoding.TextUnmarshaler is shown, so it must not quote a secret.
func (v Value) Decode(target any) error { return v.decode(reflect.ValueOf(target).Elem()) }

func (v Value) decode(target reflect.Value) error {
	if raw, ok := target.Addr().Interface().(*Value); ok {
		*raw = v
		return nil
	}
	if v.IsNull() {
		return nil
	}
	switch own := target.Addr().Interface().(type) {
	case Unmarshaler:
		return own.UnmarshalValue(v)
	case encoding.TextUnmarshaler:
		text, err := v.Text()
		if err != nil {
			return err
		}
		if err := own.UnmarshalText([]byte(text)); err != nil {
			return v.Errorf("%w", err)
		}
		return nil
	}
	switch target.Kind() {
	case reflect.Pointer:
		if target.IsNil() {
			target.Set(reflect.New(target.Type().Elem()))
		}
		return v.decode(target.Elem())
	case reflect.Struct:
		return v.decodeStruct(target)
	case reflect.Map:
		return v.decodeMap(target)
	case reflect.Slice:
		return v.decodeSlice(target)
	case reflect.String:
		text, err := v.Text()
		target.SetString(text)
		return err
	}
	// The library would cut 1.5 down to 1, and its errors quote the value.
	fraction := (target.CanInt() || target.CanUint()) && v.node.ShortTag() == "!!float"
	if fraction || v.node.Decode(target.Addr().Interface()) != nil {
		return v.Errorf("it must be %s", describe(target))
	}
	return nil
}

func describe(target reflect.Value) string {
	switch {
	case target.Type() == reflect.TypeFor[time.Duration]():
		return "a length of time, such as 90s or 5m"
	case target.Kind() == reflect.Bool:
		return "true or false"
	case target.CanInt():
		return "a whole number"
	case target.CanUint():
		return "a whole number, 0 or more"
	case target.CanFloat():
		return "a number"
	}
	return "plain YAML, with no key twice"
}

func (v Value) decodeStruct(target reflect.Value) error {
	fields := map[string][]int{}
	for _, field := range reflect.VisibleFields(target.Type()) {
		name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if field.IsExported() && !field.Anonymous && name != "-" {
			fields[cmp.Or(name, strings.ToLower(field.Name))] = field.Index
		}
	}
	entries, err := v.Entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		index, known := fields[entry.Key]
		if !known {
			return entry.Unknown(slices.Sorted(maps.Keys(fields)))
		}
		if err := entry.decode(target.FieldByIndex(index)); err != nil {
			return err
		}
	}
	return nil
}

func (v Value) decodeMap(target reflect.Value) error {
	entries, err := v.Entries()
	if err != nil {
		return err
	}
	target.Set(reflect.MakeMap(target.Type()))
	for _, entry := range entries {
		item := reflect.New(target.Type().Elem()).Elem()
		if err := entry.decode(item); err != nil {
			return err
		}
		target.SetMapIndex(reflect.ValueOf(entry.Key).Convert(target.Type().Key()), item)
	}
	return nil
}

func (v Value) decodeSlice(target reflect.Value) error {
	items, err := v.Items()
	if err != nil {
		return err
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if err := item.decode(target.Index(i)); err != nil {
			return err
		}
	}
	return nil
}
