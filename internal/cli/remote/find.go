package remote

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

func DAGPath(dagID string) string { return Path("dags", dagID) }

// matchingObjects keeps those in whose field a regular expression is found. lister is the command that shows them all.
func MatchingObjects(objects []Object, field, pattern, lister string) ([]Object, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%q is not a regular expression: %w", pattern, err)
	}
	objects = slices.DeleteFunc(objects, func(object Object) bool { return !compiled.MatchString(object.Text(field)) })
	if len(objects) == 0 {
		return nil, fmt.Errorf("%q matches no %s; `%s` shows them", pattern, field, lister)
	}
	return objects, nil
}

func RunPath(run Object) string {
	return DAGPath(run.Text("dag_id")) + Path("dagRuns", run.Text("dag_run_id"))
}

func StateOf(object Object) flow.State { return flow.State(object.Text("state")) }

// findRun takes a run's id or the local date of its logical date.
func FindRun(ctx context.Context, api *Client, dagID, idOrDate string) (Object, error) {
	zone, err := zoneOf(ctx, api, dagID)
	if err != nil {
		return nil, err
	}
	runs := Airflow + DAGPath(dagID) + "/dagRuns"
	run, err := api.Get(ctx, runs+Path(idOrDate))
	if !Refused(err, http.StatusNotFound) {
		return run, err
	}
	if first, last, err := (DateRange{idOrDate, idOrDate}).in(zone); err == nil {
		found, err := api.List(ctx, runs, "dag_runs", url.Values{"logical_date_gte": {first}, "logical_date_lte": {last}}, 2)
		switch matches := found.List("dag_runs"); {
		case err != nil:
			return nil, err
		case len(matches) == 1:
			return matches[0], nil
		case len(matches) > 1:
			return nil, fmt.Errorf("DAG %q has several runs on %s; add the time in %s, or give the run's id", dagID, idOrDate, zone)
		}
	}
	return nil, fmt.Errorf("DAG %q has no run with the id or logical date %q (in %s); `medusa dags list-runs %[1]s` shows its runs", dagID, idOrDate, zone)
}

// withoutBlanks leaves out of a request the flags that were not given.
func WithoutBlanks(body Object) Object {
	for name, value := range body {
		if text, isText := value.(string); isText && text == "" {
			delete(body, name)
		}
	}
	return body
}

// instanceTitle is the task's id, with the map index if there is one.
func InstanceTitle(instance Object) string {
	return (&flow.Instance{TaskID: instance.Text("task_id"), MapIndex: instance.Number("map_index")}).Title()
}

func StateName(instance Object) string { return cmp.Or(instance.Text("state"), "none") }

// runtimeName gives the runtime of a DAG or an attempt on one line, or "" if it names none.
func RuntimeName(object Object) string {
	runtime := object.Child("runtime")
	return strings.TrimSpace(runtime.Text("name") + " " + runtime.Text("version"))
}
