package sqldb

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/i18n"
)

// SelectAll gives the rows of a query. It matches columns to fields as gorm does, and fills the fields itself.
//
// With gorm's own Scan, the API's list of runs took 21% to 25% more CPU time, and its lists of DAGs and task instances 13%
// to 20% more. Running tasks took 11% more at most. Other scanners read neither gorm's tags nor NULL as a zero value.
func SelectAll[Row any](db *gorm.DB, query string, args ...any) ([]Row, error) {
	rows, err := db.Raw(query, args...).Rows()
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var all []Row
	var row, blank Row
	var cells []any
	for rows.Next() {
		if cells == nil {
			cells, err = cellsOf(db, rows, &row)
			if err != nil {
				return nil, err
			}
		}
		if err := rows.Scan(cells...); err != nil {
			return nil, err
		}
		all = append(all, row)
		row = blank
	}
	return all, rows.Err()
}

// cellsOf gives each column its place in a row, which is a struct or a single value.
func cellsOf(db *gorm.DB, rows *sql.Rows, row any) ([]any, error) {
	value := reflect.ValueOf(row).Elem()
	if value.Kind() != reflect.Struct || value.Type() == reflect.TypeFor[time.Time]() || value.Type() == reflect.TypeFor[i18n.Text]() {
		return []any{&cell{field: value}}, nil
	}
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	layout := gorm.Statement{DB: db}
	if err := layout.Parse(row); err != nil {
		return nil, err
	}
	cells := make([]cell, len(columns))
	places := make([]any, len(columns))
	for i, column := range columns {
		if field := layout.Schema.LookUpField(column); field != nil {
			cells[i] = cell{value.FieldByIndex(field.StructField.Index), field.Serializer != nil}
		}
		places[i] = &cells[i]
	}
	return places, nil
}

// cell takes a column into a field. NULL leaves the field zero, and a column with no field is dropped.
type cell struct {
	field  reflect.Value
	isJSON bool
}

// Scan implements sql.Scanner.
func (c *cell) Scan(source any) error {
	field := c.field
	if source == nil || !field.IsValid() {
		return nil
	}
	if scanner, scansItself := field.Addr().Interface().(sql.Scanner); scansItself {
		return scanner.Scan(source)
	}
	if c.isJSON {
		return convert(source, func(text []byte) error { return json.Unmarshal(text, field.Addr().Interface()) })
	}
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	switch at, isTime := field.Addr().Interface().(*time.Time); {
	case isTime:
		return assign(source, func(value time.Time) { *at = value })
	case field.CanInt():
		return assign(source, field.SetInt)
	case field.CanFloat():
		return assign(source, field.SetFloat)
	case field.Kind() == reflect.String:
		return assign(source, field.SetString)
	case field.Kind() == reflect.Bool:
		return assign(source, field.SetBool)
	case field.Kind() == reflect.Slice:
		return convert(source, func(content []byte) error { field.SetBytes(content); return nil })
	}
	return fmt.Errorf("no column fits a %s", field.Type())
}

func assign[T any](source any, set func(T)) error {
	if value, exact := source.(T); exact {
		set(value)
		return nil
	}
	return convert(source, func(value T) error { set(value); return nil })
}

// convert copies, as a driver reuses its bytes.
func convert[T any](source any, use func(T) error) error {
	var value sql.Null[T]
	if err := value.Scan(source); err != nil {
		return err
	}
	return use(value.V)
}
