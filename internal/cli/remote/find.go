package remote

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

// NewestFirst orders a list of runs.
const NewestFirst = "-run_after"

// KeyOf names a run in a request.
func KeyOf(run rest.Run) client.RunKey { return client.RunKey{DAGID: run.DAGID, RunID: run.ID} }

// FindRun gives the run that has an id, or else the one whose logical date falls on a local date.
func FindRun(ctx context.Context, api *client.Client, dagID, idOrDate string) (rest.Run, error) {
	zone, err := ZoneOf(ctx, api, dagID)
	if err != nil {
		return rest.Run{}, err
	}
	run, err := api.Runs().Get(ctx, client.RunKey{DAGID: dagID, RunID: idOrDate})
	if !client.Refused(err, http.StatusNotFound) {
		return run, err
	}
	notFound := fmt.Errorf("DAG %q has no run with the id or logical date %q (in %s); `medusa dags list-runs %[1]s` shows its runs",
		dagID, idOrDate, zone)
	first, last, err := DateRange{start: idOrDate, end: idOrDate}.in(zone)
	if err != nil {
		return rest.Run{}, notFound // The text is not a date either.
	}
	found, err := api.Runs().List(ctx, dagID, client.RunFilter{From: first, To: last, Limit: 2})
	switch {
	case err != nil:
		return rest.Run{}, err
	case len(found.Runs) == 0:
		return rest.Run{}, notFound
	case len(found.Runs) > 1:
		return rest.Run{}, fmt.Errorf("DAG %q has several runs on %s; add the time in %s, or give the run's id", dagID, idOrDate, zone)
	}
	return found.Runs[0], nil
}

// Matching keeps the items in whose id a regular expression is found.
// If there are none, the error names the field that holds the id, and the command that lists the items.
func Matching[T any](items []T, id func(T) string, pattern, field, listCommand string) ([]T, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%q is not a regular expression: %w", pattern, err)
	}
	items = slices.DeleteFunc(items, func(item T) bool { return !compiled.MatchString(id(item)) })
	if len(items) == 0 {
		return nil, fmt.Errorf("%q matches no %s; `%s` shows them", pattern, field, listCommand)
	}
	return items, nil
}
