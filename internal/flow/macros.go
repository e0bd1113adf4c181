package flow

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"
	"time"
)

// DefinedFields gives the template fields that a task's definition holds, with their macros filled in for a run.
// It gives nil if the definition holds none, or if a macro has no value.
func (v *Version) DefinedFields(task *Task, run *Run) map[string]json.RawMessage {
	if task.Command == nil || len(task.Command.Macros) == 0 || task.Fields == nil {
		return task.Fields
	}
	filler := v.filler(task.Command.Macros, run)
	if filler == nil {
		return nil
	}
	fields := make(map[string]json.RawMessage, len(task.Fields))
	for name, value := range task.Fields {
		fields[name] = editTexts(value, func(text string, at place) string {
			if at.isKey {
				return text // Airflow renders no keys.
			}
			return filler.Replace(text)
		})
	}
	return fields
}

// place says where a text stands in a JSON value.
type place struct {
	isKey bool
	// keys has the latest key of each object around it, from the outermost in. That of an array is empty.
	keys []string
}

// editTexts passes each key, string and number of a JSON value through edit, and keeps all else byte for byte.
// A number that edit changes becomes a string.
func editTexts(value json.RawMessage, edit func(text string, at place) string) json.RawMessage {
	const space = " \t\r\n"
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var edited []byte
	var keys []string
	copied := 0
	for {
		before := decoder.InputOffset()
		token, err := decoder.Token()
		if err != nil {
			return append(edited, value[copied:]...)
		}
		switch token {
		case json.Delim('{'), json.Delim('['):
			keys = append(keys, "")
		case json.Delim('}'), json.Delim(']'):
			keys = keys[:len(keys)-1]
		}
		text, isText := token.(string)
		if number, isNumber := token.(json.Number); isNumber {
			text, isText = number.String(), true
		}
		if !isText {
			continue
		}
		end := int(decoder.InputOffset())
		isKey := bytes.HasPrefix(bytes.TrimLeft(value[end:], space), []byte(":"))
		if isKey && len(keys) > 0 {
			keys[len(keys)-1] = text
		}
		changed := edit(text, place{isKey: isKey, keys: keys})
		if changed == text {
			continue
		}
		start := end - len(bytes.TrimLeft(value[before:end], space+",:"))
		edited = append(edited, value[copied:start]...)
		edited = append(edited, JSONText(changed)...)
		copied = end
	}
}

// JSONText spells a text as a JSON string.
func JSONText(text string) json.RawMessage {
	var spelt strings.Builder
	encoder := json.NewEncoder(&spelt)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return json.RawMessage(strings.TrimSuffix(spelt.String(), "\n"))
}

// filled gives the command with the values of its macros, or nil if one has none. Python then says what is wrong.
// Each value is spelt as in the context that Python builds.
func (c *Command) filled(version *Version, run *Run) *Command {
	if c == nil || len(c.Macros) == 0 {
		return c
	}
	filler := version.filler(c.Macros, run)
	if filler == nil {
		return nil
	}
	fill, done := filler.Replace, *c
	done.Script = fill(c.Script)
	done.Cwd = fill(c.Cwd)
	done.Env = maps.Clone(c.Env)
	done.Macros = nil
	for name, value := range c.Env {
		done.Env[name] = fill(value)
	}
	return &done
}

// filler puts in the values of some macros. It is nil if one has none.
func (v *Version) filler(macros []string, run *Run) *strings.Replacer {
	var pairs []string
	for _, name := range macros {
		value, known := v.macro(name, run)
		if !known {
			return nil
		}
		pairs = append(pairs, "{{ "+name+" }}", value)
	}
	return strings.NewReplacer(pairs...)
}

func (v *Version) macro(name string, run *Run) (value string, known bool) {
	if name == "run_id" {
		return run.Name, true
	}
	date, form := run.LogicalDate, name
	if shift, rest, _ := strings.Cut(name, "_"); shift != "ds" && shift != "ts" {
		if date == nil || v.DAG.AirflowVersion != 2 {
			return "", false
		}
		previous, next := v.neighbours(run)
		date = map[string]*time.Time{"prev": previous, "next": next, "yesterday": new(date.UTC().AddDate(0, 0, -1)), "tomorrow": new(date.UTC().AddDate(0, 0, 1))}[shift]
		form = rest
	}
	if date == nil {
		return "", false
	} else if form == "ts" {
		return ISOFormat(*date), true
	}
	layout, known := map[string]string{"ds": time.DateOnly, "ds_nodash": "20060102", "ts_nodash": "20060102T150405"}[form]
	return date.UTC().Format(layout), known
}
