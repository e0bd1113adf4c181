// Package airflow copies a site's settings and history from a live Airflow, through its REST API and ours.
//
// Settings come first, since DAG files read them while they load. For each DAG comes the place from which its
// schedule goes on, which ends any catch-up, then its runs, and only then its paused flag. So an import that
// breaks off starts nothing that Airflow has run, and the next one takes up the rest.
package airflow

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/cli/settings"
	"github.com/medusa-scheduler/medusa/internal/service"
)

// loadPatience is how long DAG files get to load once the Variables and Connections that they lacked are there.
const loadPatience = 10 * time.Second

// Import is one copy from an Airflow to Medusa.
type Import struct {
	From *Source
	To   *remote.Client
	// DAGIDs limits the import to the history of those DAGs, if it names any.
	DAGIDs []string
	DryRun bool
	// KeepPaused unpauses no DAG.
	KeepPaused bool
	// FailUnfinished imports the runs that Airflow has not finished as failed. Otherwise their DAG stays paused.
	FailUnfinished bool
	// Progress is told what is being copied, and how far the whole has come, from 0 to 1.
	Progress func(what string, done float64)

	report Report
}

// Report says what an Import did, or would do.
type Report struct {
	AirflowVersion string         `json:"airflow_version"`
	DryRun         bool           `json:"dry_run"`
	Pools          settings.Tally `json:"pools"`
	Variables      settings.Tally `json:"variables"`
	Connections    settings.Tally `json:"connections"`
	Withheld       []Withheld     `json:"withheld"`
	DAGs           []DAGReport    `json:"dags"`
	// OnlyInAirflow are the DAGs that Medusa has not loaded.
	OnlyInAirflow []string `json:"only_in_airflow"`
	// Errors are what was not copied and should have been.
	Errors []string `json:"errors"`
}

type dag struct {
	ID     string `json:"dag_id"`
	Paused bool   `json:"is_paused"`
}

// Run gives an error only if it cannot go on. The Report then covers what came before.
func (i *Import) Run(ctx context.Context) (*Report, error) {
	i.report = Report{
		AirflowVersion: i.From.Version, DryRun: i.DryRun,
		Pools: settings.NewTally(), Variables: settings.NewTally(), Connections: settings.NewTally(),
		Withheld: []Withheld{}, DAGs: []DAGReport{}, OnlyInAirflow: []string{}, Errors: []string{},
	}
	return &i.report, i.run(ctx)
}

func (i *Import) run(ctx context.Context) error {
	theirs, err := list[dag](ctx, i.From, "/dags", "dags", "dag_id")
	if err != nil {
		return err
	}
	for _, id := range i.DAGIDs {
		if !slices.ContainsFunc(theirs, func(d dag) bool { return d.ID == id }) {
			return fmt.Errorf("there is no DAG %q in Airflow", id)
		}
	}
	if len(i.DAGIDs) > 0 {
		theirs = slices.DeleteFunc(theirs, func(d dag) bool { return !slices.Contains(i.DAGIDs, d.ID) })
	} else if err := i.copySettings(ctx); err != nil {
		return err
	}
	ours, err := i.loadedDAGs(ctx, theirs)
	if err != nil {
		return err
	}
	theirs = slices.DeleteFunc(theirs, func(d dag) bool {
		if ours[d.ID] == nil {
			i.report.OnlyInAirflow = append(i.report.OnlyInAirflow, d.ID)
		}
		return ours[d.ID] == nil
	})
	for n, d := range theirs {
		copied := dagImport{Import: i, dag: d, progress: func(what string, done float64) { i.Progress(what, (float64(n)+done)/float64(len(theirs))) }}
		copied.DAGReport = DAGReport{ID: d.ID, Paused: ours[d.ID].Is("is_paused")}
		err := copied.run(ctx)
		i.report.DAGs = append(i.report.DAGs, copied.DAGReport)
		if err := i.noteRefusal("DAG "+d.ID, err); err != nil {
			return err
		}
	}
	return nil
}

// noteRefusal keeps an API's no to one thing from ending the rest.
func (i *Import) noteRefusal(subject string, err error) error {
	if refusal, ok := errors.AsType[*remote.Refusal](err); ok && refusal.Status != http.StatusUnauthorized {
		i.report.Errors = append(i.report.Errors, subject+": "+refusal.Detail)
		return nil
	}
	return err
}

// loadedDAGs gives Medusa's DAGs, after waiting for the files that failed for lack of what was just copied.
func (i *Import) loadedDAGs(ctx context.Context, wanted []dag) (map[string]remote.Object, error) {
	v, c := &i.report.Variables, &i.report.Connections
	mayLoad := !i.DryRun && len(v.Created)+len(v.Changed)+len(c.Created)+len(c.Changed) > 0
	loaded := map[string]remote.Object{}
	for deadline := time.Now().Add(loadPatience); ; service.Sleep(ctx, 200*time.Millisecond) {
		// Errors are read first: once a file's has gone, its DAGs are there.
		broken, err := i.To.Get(ctx, remote.Airflow+"/importErrors?limit=1")
		if err != nil {
			return nil, err
		}
		all, err := i.To.All(ctx, remote.Airflow+"/dags", "dags")
		if len(all) > len(loaded) {
			deadline = time.Now().Add(loadPatience)
		}
		for _, d := range all {
			loaded[d.Text("dag_id")] = d
		}
		missing := slices.ContainsFunc(wanted, func(d dag) bool { return loaded[d.ID] == nil })
		if err != nil || !mayLoad || !missing || broken.Number("total_entries") == 0 || time.Now().After(deadline) {
			return loaded, err
		}
		i.Progress("waiting for DAG files to load", 0)
	}
}
