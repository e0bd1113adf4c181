// Package settings moves pools, Variables and Connections between Airflow's files and the REST API.
//
// A setting is the object that the API takes, secrets included.
package settings

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

// Kind is pools, Variables or Connections.
type Kind struct {
	Noun, Collection string
	// Key is the field that holds a setting's name.
	Key    string
	fields []string
	// fromFile and toFile turn what a file holds under a name into a setting's fields, and back.
	fromFile func(name string, entry json.RawMessage) (remote.Object, error)
	toFile   func(remote.Object) any
}

// The kinds of setting.
var (
	Pools       = Kind{"pool", "pools", "name", []string{"slots", "description"}, poolFromFile, poolToFile}
	Variables   = Kind{"Variable", "variables", "key", []string{"value", "description"}, variableFromFile, variableToFile}
	Connections = Kind{"Connection", "connections", "connection_id", connectionFields, connectionFromFile, connectionToFile}
)

var connectionFields = []string{"conn_type", "description", "host", "login", "password", "schema", "port", "extra"}

// Stored gives Medusa's settings of the kind, by name, with their secrets.
func (k Kind) Stored(ctx context.Context, api *remote.Client) (map[string]remote.Object, error) {
	path := remote.Medusa + "/export/" + k.Collection
	if k.Collection == Pools.Collection {
		path = remote.Airflow + "/pools"
	}
	all, err := api.All(ctx, path, k.Collection)
	stored := map[string]remote.Object{}
	for _, setting := range all {
		stored[setting.Text(k.Key)] = setting
	}
	return stored, err
}

// Tally says what became of some settings, by name.
type Tally struct {
	Created   []string `json:"created"`
	Changed   []string `json:"changed"`
	Unchanged []string `json:"unchanged"`
	Skipped   []string `json:"skipped"`
	// Refused gives the reason for each that could not be stored.
	Refused map[string]string `json:"refused"`
}

// NewTally gives a Tally whose JSON has no null.
func NewTally() Tally {
	return Tally{[]string{}, []string{}, []string{}, []string{}, map[string]string{}}
}

// Put makes a setting, or replaces the stored one, which is nil if there is none.
func (k Kind) Put(ctx context.Context, api *remote.Client, setting, stored remote.Object, dryRun bool, tally *Tally) error {
	name := setting.Text(k.Key)
	body := remote.Object{}
	same := true
	for _, field := range k.fields {
		body[field] = setting[field] // a null clears it
		same = same && sameText(field, setting.Text(field), stored.Text(field))
	}
	method := http.MethodPatch
	path := remote.Airflow + "/" + k.Collection
	outcome := &tally.Changed
	switch {
	case stored == nil:
		method = http.MethodPost
		body[k.Key] = name
		outcome = &tally.Created
	case same:
		dryRun, outcome = true, &tally.Unchanged
	default:
		path += remote.Path(name)
	}
	var err error
	if !dryRun {
		_, err = api.Call(ctx, method, path, body)
	}
	if refusal, ok := errors.AsType[*remote.Refusal](err); ok && refusal.Status != http.StatusUnauthorized {
		tally.Refused[name] = refusal.Detail
		return nil
	} else if err == nil {
		*outcome = append(*outcome, name)
	}
	return err
}

// sameText overlooks the layout of an extra, which the API does not keep.
func sameText(field, a, b string) bool {
	first, isObject := remote.Parse([]byte(a))
	second, _ := remote.Parse([]byte(b))
	return a == b || field == "extra" && isObject && reflect.DeepEqual(first, second)
}

// encode gives JSON that leaves <, > and & as they are.
func encode(value any, indent string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(value) // every value here was read from JSON
	return strings.TrimSuffix(text.String(), "\n")
}

func TallyLine(k Kind, t Tally) string {
	line := fmt.Sprintf("%ss: %d new, %d changed, %d unchanged", strings.ToUpper(k.Noun[:1])+k.Noun[1:], len(t.Created), len(t.Changed), len(t.Unchanged))
	if len(t.Skipped) > 0 {
		line += fmt.Sprintf(", %d skipped", len(t.Skipped))
	}
	if len(t.Refused) > 0 {
		line += fmt.Sprintf(", %d refused", len(t.Refused))
	}
	return line + "."
}
