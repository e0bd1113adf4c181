// Package settings moves pools, Variables and Connections between Airflow's files and the REST API.
//
// A setting is a rest.Pool, a rest.Variable or a rest.Connection, with its secrets. Each of the three has a Kind and a file here.
package settings

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
)

// Kind says how to store the settings of type T, and how files hold them.
type Kind[T any] struct {
	// Noun is the kind's name in a sentence.
	Noun string
	// Name gives a setting's name.
	Name func(T) string

	// list gives all that are stored, with their secrets.
	list            func(context.Context, *client.Client) ([]T, error)
	create, replace func(context.Context, *client.Client, T) error
	// same reports whether storing one setting in place of another would change nothing.
	same func(a, b T) bool
	// fromFile and toFile turn what a file holds under a name into a setting, and back.
	fromFile func(name string, entry json.RawMessage) (T, error)
	toFile   func(T) any
	// toURI is set only for a kind that a .env file can hold.
	toURI func(T) string
}

// Stored gives Medusa's settings of the kind, by name, with their secrets.
func (k Kind[T]) Stored(ctx context.Context, api *client.Client) (map[string]*T, error) {
	all, err := k.list(ctx, api)
	if err != nil {
		return nil, err
	}
	stored := map[string]*T{}
	for _, setting := range all {
		stored[k.Name(setting)] = &setting
	}
	return stored, nil
}

// Put makes a setting, or replaces the stored one, which is nil if there is none. It enters the outcome in the tally.
// A refusal of this one setting is an outcome too, and not an error.
func (k Kind[T]) Put(ctx context.Context, api *client.Client, setting T, stored *T, dryRun bool, tally *Tally) error {
	name := k.Name(setting)
	if stored != nil && k.same(setting, *stored) {
		tally.Unchanged = append(tally.Unchanged, name)
		return nil
	}
	write := k.replace
	outcome := &tally.Changed
	if stored == nil {
		write = k.create
		outcome = &tally.Created
	}
	if !dryRun {
		err := write(ctx, api, setting)
		if detail, refused := RefusedAlone(err); refused {
			tally.Refused[name] = detail
			return nil
		}
		if err != nil {
			return err
		}
	}
	*outcome = append(*outcome, name)
	return nil
}

// RefusedAlone reports whether an API has refused one request in a way that need not stop the next. A refused login stops all.
func RefusedAlone(err error) (detail string, refused bool) {
	refusal, ok := errors.AsType[*client.Refusal](err)
	if !ok || refusal.Status == http.StatusUnauthorized {
		return "", false
	}
	return refusal.Detail, true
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
	return Tally{Created: []string{}, Changed: []string{}, Unchanged: []string{}, Skipped: []string{}, Refused: map[string]string{}}
}

// Line sums the tally up in a sentence. The noun is that of the Kind.
func (t Tally) Line(noun string) string {
	title := strings.ToUpper(noun[:1]) + noun[1:] + "s"
	line := fmt.Sprintf("%s: %d new, %d changed, %d unchanged", title, len(t.Created), len(t.Changed), len(t.Unchanged))
	if len(t.Skipped) > 0 {
		line += fmt.Sprintf(", %d skipped", len(t.Skipped))
	}
	if len(t.Refused) > 0 {
		line += fmt.Sprintf(", %d refused", len(t.Refused))
	}
	return line + "."
}

// sameText counts a null and an empty text as the same.
func sameText(a, b *string) bool { return remote.Value(a) == remote.Value(b) }
