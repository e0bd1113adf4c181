// Package airflow copies a site's settings and history from a live Airflow, through its REST API and ours.
//
// Settings come first, since DAG files read them while they load. For each DAG comes the place from which its
// schedule goes on, which ends any catch-up, then its runs, and only then its paused flag. So an import that
// breaks off starts nothing that Airflow has run, and the next one takes up the rest.
package airflow

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/cli/settings"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/service"
)

// loadPatience is how long DAG files get to load once the Variables and Connections that they lacked are there.
const loadPatience = 10 * time.Second

// Import is one copy from an Airflow to Medusa.
type Import struct {
	From *Source
	To   *client.Client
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
	theirs, err := i.chosenDAGs(ctx)
	if err != nil {
		return err
	}
	if len(i.DAGIDs) == 0 {
		if err := i.copySettings(ctx); err != nil {
			return err
		}
	}
	ours, err := i.loadedDAGs(ctx, theirs)
	if err != nil {
		return err
	}
	var inBoth []dag
	for _, d := range theirs {
		if ours[d.ID] == nil {
			i.report.OnlyInAirflow = append(i.report.OnlyInAirflow, d.ID)
			continue
		}
		inBoth = append(inBoth, d)
	}
	for n, d := range inBoth {
		copied := dagImport{
			Import:          i,
			DAGReport:       DAGReport{ID: d.ID, Paused: ours[d.ID].Paused},
			pausedInAirflow: d.Paused,
			progress:        func(what string, done float64) { i.Progress(what, (float64(n)+done)/float64(len(inBoth))) },
		}
		err := copied.run(ctx)
		i.report.DAGs = append(i.report.DAGs, copied.DAGReport)
		if err := i.noteRefusal("DAG "+d.ID, err); err != nil {
			return err
		}
	}
	return nil
}

// chosenDAGs gives Airflow's DAGs that DAGIDs names, or all of them.
func (i *Import) chosenDAGs(ctx context.Context) ([]dag, error) {
	all, err := list[dag](ctx, i.From, "/dags", "dags", "dag_id")
	if err != nil || len(i.DAGIDs) == 0 {
		return all, err
	}
	for _, id := range i.DAGIDs {
		if !slices.ContainsFunc(all, func(d dag) bool { return d.ID == id }) {
			return nil, fmt.Errorf("there is no DAG %q in Airflow", id)
		}
	}
	return slices.DeleteFunc(all, func(d dag) bool { return !slices.Contains(i.DAGIDs, d.ID) }), nil
}

// noteRefusal enters either API's refusal of one thing in the report, so that the import goes on. It gives back any other error.
func (i *Import) noteRefusal(subject string, err error) error {
	detail, refused := settings.RefusedAlone(err)
	if !refused {
		return err
	}
	i.report.Errors = append(i.report.Errors, subject+": "+detail)
	return nil
}

// loadedDAGs gives Medusa's DAGs by id. It first waits for the files that may have failed for lack of what was just copied.
func (i *Import) loadedDAGs(ctx context.Context, wanted []dag) (map[string]*rest.DAG, error) {
	settingsChanged := !i.DryRun && (hasWritten(i.report.Variables) || hasWritten(i.report.Connections))
	loaded := map[string]*rest.DAG{}
	deadline := time.Now().Add(loadPatience)
	for {
		// The errors are read first. Once a file's error has gone, its DAGs are in the list.
		broken, err := i.To.Deploys().ImportErrors(ctx, 1)
		if err != nil {
			return nil, err
		}
		found, err := i.To.DAGs().List(ctx, client.DAGFilter{})
		if err != nil {
			return nil, err
		}
		if len(found.DAGs) > len(loaded) {
			deadline = time.Now().Add(loadPatience)
		}
		for _, d := range found.DAGs {
			loaded[d.ID] = &d
		}
		missing := slices.ContainsFunc(wanted, func(d dag) bool { return loaded[d.ID] == nil })
		mayStillLoad := settingsChanged && missing && broken.Total > 0
		if !mayStillLoad || time.Now().After(deadline) {
			return loaded, nil
		}
		i.Progress("waiting for DAG files to load", 0)
		service.Sleep(ctx, 200*time.Millisecond)
	}
}

func hasWritten(tally settings.Tally) bool { return len(tally.Created) > 0 || len(tally.Changed) > 0 }
