package store

import (
	"context"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// MaxVariableBytes limits the value of a Variable or a Connection.
const MaxVariableBytes = 1 << 20

type sealedRow struct {
	Value []byte
}

// Variable gives a stored Variable.
func (s *Store) Variable(ctx context.Context, key string) (value string, found bool, err error) {
	return s.sealedValue(ctx, "SELECT value FROM variables WHERE name = ?", key)
}

// Variables gives every Variable, by key.
func (s *Store) Variables(ctx context.Context) ([]Setting, error) {
	rows, err := selectAll[settingRow](s.read(ctx), "SELECT * FROM variables ORDER BY name")
	if err != nil {
		return nil, err
	}
	return s.openSettings(rows)
}

// Connection gives a stored Connection, as a JSON object.
func (s *Store) Connection(ctx context.Context, id string) (text string, found bool, err error) {
	return s.sealedValue(ctx, "SELECT value FROM connections WHERE name = ?", id)
}

func (s *Store) sealedValue(ctx context.Context, query, name string) (string, bool, error) {
	row, err := selectOne[sealedRow](s.read(ctx), nil, query, name)
	if row == nil {
		return "", false, err
	}
	value, err := s.key.Open(row.Value)
	return string(value), err == nil, err
}

// SetVariable stores a Variable, encrypted.
func (s *Store) SetVariable(ctx context.Context, key, value, description string) error {
	if err := checkSetting("Variable", key, value); err != nil {
		return err
	}
	return s.change(ctx, ChangedVariables, nil, "REPLACE INTO variables (name, value, description) VALUES (?, ?, ?)",
		key, binary(s.key.Seal([]byte(value))), fit(description))
}

// DeleteVariable removes a Variable.
func (s *Store) DeleteVariable(ctx context.Context, key string) error {
	return s.change(ctx, ChangedVariables, flow.NotFoundf("there is no Variable %q", key), "DELETE FROM variables WHERE name = ?", key)
}

// SetConnection stores a Connection, given as the JSON object that AIRFLOW_CONN_* may hold, encrypted.
func (s *Store) SetConnection(ctx context.Context, id, text string) error {
	if err := checkSetting("Connection", id, text); err != nil {
		return err
	}
	return s.change(ctx, ChangedConnections, nil, "REPLACE INTO connections (name, value) VALUES (?, ?)", id, binary(s.key.Seal([]byte(text))))
}

// DeleteConnection removes a Connection.
func (s *Store) DeleteConnection(ctx context.Context, id string) error {
	return s.change(ctx, ChangedConnections, flow.NotFoundf("there is no Connection %q", id), "DELETE FROM connections WHERE name = ?", id)
}

func checkSetting(kind, name, value string) error {
	if !flow.ValidName(name) {
		return flow.Invalidf("a %s's name must have 1 to %d characters", kind, flow.MaxIDLength)
	}
	if len(value) > MaxVariableBytes {
		return flow.Invalidf("the %s %q has %d bytes, and the limit is %d", kind, name, len(value), MaxVariableBytes)
	}
	return nil
}

// change runs one statement and tells the scheduler. It fails with missing, if given, when no row matches.
func (s *Store) change(ctx context.Context, kind ChangeKind, missing error, statement string, args ...any) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := matchedOr(tx.Exec(statement, args...), missing); err != nil {
			return err
		}
		return announce(tx, kind, 0)
	})
}
