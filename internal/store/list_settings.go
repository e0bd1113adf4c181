package store

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Setting is a Variable or a Connection, decrypted. A Connection's description is within its value.
type Setting struct {
	Name, Value, Description string
}

type settingRow struct {
	Name        string
	Value       []byte
	Description string
}

// ListVariables gives a page of the Variables whose key matches a pattern, and how many do.
func (s *Store) ListVariables(ctx context.Context, pattern string, page Page) ([]Setting, int, error) {
	l := &listing{columns: "*", from: "variables", key: "name", orders: map[string]string{"id": "name", "key": "name", "description": "description"}}
	l.like("name", pattern)
	rows, total, err := list[settingRow](ctx, s, l, page)
	if err != nil {
		return nil, 0, err
	}
	variables, err := s.openSettings(rows)
	return variables, total, err
}

// ListedVariable finds a Variable by its key.
func (s *Store) ListedVariable(ctx context.Context, key string) (*Setting, error) {
	row, err := selectOne[settingRow](s.read(ctx), flow.NotFoundf("there is no Variable %q", key), "SELECT * FROM variables WHERE name = ?", key)
	if err != nil {
		return nil, err
	}
	value, err := s.key.Open(row.Value)
	return &Setting{row.Name, string(value), row.Description}, err
}

// Connections gives every Connection, by id.
func (s *Store) Connections(ctx context.Context) ([]Setting, error) {
	rows, err := selectAll[settingRow](s.read(ctx), "SELECT * FROM connections ORDER BY name")
	if err != nil {
		return nil, err
	}
	return s.openSettings(rows)
}

func (s *Store) openSettings(rows []settingRow) ([]Setting, error) {
	settings := make([]Setting, len(rows))
	for i, row := range rows {
		value, err := s.key.Open(row.Value)
		if err != nil {
			return nil, err
		}
		settings[i] = Setting{row.Name, string(value), row.Description}
	}
	return settings, nil
}
