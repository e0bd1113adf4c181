// Package taskhost answers what a running task asks of Medusa, whether it asks from a pod or from a fork.
package taskhost

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/store"
)

// Settings finds Variables and Connections as Airflow does: in the environment, then in the database.
type Settings struct {
	// Store is nil for the commands that work on a folder alone.
	Store *store.Store
}

// Variable gives a Variable's value.
func (s Settings) Variable(ctx context.Context, key string) (string, bool, error) {
	if value, found := os.LookupEnv("AIRFLOW_VAR_" + strings.ToUpper(key)); found || s.Store == nil {
		return value, found, nil
	}
	return s.Store.Values.Variable(ctx, key)
}

// VariableSecrets gives the secrets that a task has copied into a Variable.
func (s Settings) VariableSecrets(ctx context.Context, key string) ([]string, error) {
	if s.Store == nil {
		return nil, nil
	}
	stored, err := s.Store.Values.ListedVariable(ctx, key)
	if err != nil {
		return nil, unlessMissing(err)
	}
	return stored.Secrets, nil
}

// VariableKeys gives the sorted keys that begin with a prefix. As in Airflow, it lists only the database's Variables.
func (s Settings) VariableKeys(ctx context.Context, prefix string) ([]string, error) {
	if s.Store == nil {
		return nil, nil
	}
	keys, err := s.Store.Values.VariableKeys(ctx, prefix)
	slices.Sort(keys)
	return keys, err
}

// Connection gives a Connection as a URI or a JSON object.
func (s Settings) Connection(ctx context.Context, id string) (string, bool, error) {
	if text, found := os.LookupEnv("AIRFLOW_CONN_" + strings.ToUpper(id)); found || s.Store == nil {
		return text, found, nil
	}
	return s.Store.Values.Connection(ctx, id)
}

// SetVariable stores a Variable, if there is a database. A file may set the same value at every import, which writes nothing.
func (s Settings) SetVariable(ctx context.Context, key, value, description string) error {
	if s.Store == nil {
		return nil
	}
	stored, found, err := s.Store.Values.Variable(ctx, key)
	unchanged := found && stored == value && description == ""
	if err == nil && unchanged {
		return nil
	}
	return s.Store.Values.SetVariable(ctx, key, value, description)
}

// DeleteVariable removes a Variable, if it exists.
func (s Settings) DeleteVariable(ctx context.Context, key string) error {
	if s.Store == nil {
		return nil
	}
	return unlessMissing(s.Store.Values.DeleteVariable(ctx, key))
}
