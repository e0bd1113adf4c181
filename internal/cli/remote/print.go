package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

type sortedKeys struct{ value any }

// Data wraps one of the API's values for --output json or yaml, which print the keys of every object in alphabetical order.
// The output then does not depend on the order of the fields in package rest.
func Data(value any) json.Marshaler { return sortedKeys{value: value} }

func (s sortedKeys) MarshalJSON() ([]byte, error) {
	text, err := json.Marshal(s.value)
	if err != nil {
		return nil, err
	}
	var tree any // Its objects are maps, which encoding/json writes sorted.
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, err
	}
	var sorted bytes.Buffer
	encoder := json.NewEncoder(&sorted)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(tree)
	return sorted.Bytes(), err
}

// Deleted is the result of a command that deletes something. The field is the one that holds the thing's name.
func Deleted(field, name string) json.Marshaler {
	return Data(map[string]any{field: name, "deleted": true})
}

// Table says how to print a list of one of the API's types.
type Table[T any] struct {
	// Header has the columns' names, separated by "|".
	Header string
	// Row gives an item's fields as they are. They may be pointers, times or lists of strings.
	Row func(T) []any
}

// Print prints the table, unless the result is wanted as data.
func (t Table[T]) Print(out *console.Console, items []T) {
	if out.WantsData() {
		return
	}
	var rows [][]any
	for _, item := range items {
		row := t.Row(item)
		for i, field := range row {
			row[i] = cellValue(field)
		}
		rows = append(rows, row)
	}
	out.Table(t.Header, rows)
}

// List prints items as a command's whole result: as data, or else as the table. The nouns complete "There are no ...".
func (t Table[T]) List(out *console.Console, items []T, nouns string) error {
	if out.WantsData() {
		return out.PrintData(Data(console.OrEmpty(items)))
	}
	if len(items) == 0 {
		out.Tell("There are no %s.", nouns)
	}
	t.Print(out, items)
	return nil
}

// Confirm shows the items that would change, and asks.
func (t Table[T]) Confirm(ctx context.Context, out *console.Console, items []T, question string) error {
	t.Print(out.Aside(), items)
	return out.Confirm(ctx, question)
}

// DatedInstances is the table of task instances that may belong to several runs and DAGs.
var DatedInstances = Table[rest.DatedInstance]{
	Header: "DAG_ID|DATE|DAG_RUN_ID|TASK_ID|OWNER|STATE",
	Row: func(i rest.DatedInstance) []any {
		return []any{i.DAGID, i.Date, i.RunID, console.TaskTitle(i.TaskID, i.MapIndex), i.Owner, i.State}
	},
}

// Field is one named value of an object. The value may be of any type that a Table's Row may give.
type Field struct {
	Name  string
	Value any
}

// PrintFields prints an object whole as data, or else a row for each of the given fields that is not null.
func PrintFields(out *console.Console, object any, fields []Field) error {
	if out.WantsData() {
		return out.PrintData(Data(object))
	}
	var rows [][]any
	for _, field := range fields {
		if value := cellValue(field.Value); value != nil {
			rows = append(rows, []any{field.Name, value})
		}
	}
	out.Table("FIELD|VALUE", rows)
	return nil
}

// Show gives a field as people read it, for use within a sentence.
func Show(field any) string { return console.Cell(cellValue(field)) }

// cellValue gives a field as console.Table takes it. A null becomes nil, and a time is in UTC.
func cellValue(field any) any {
	if pointer := reflect.ValueOf(field); pointer.Kind() == reflect.Pointer {
		if pointer.IsNil() {
			return nil
		}
		field = pointer.Elem().Interface()
	}
	switch value := field.(type) {
	case rest.Time:
		return value.UTC()
	case []string:
		return console.Joined(value)
	}
	return field
}
