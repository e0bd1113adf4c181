package airflow

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/imported"
)

const (
	// batchInstances is about how many task instances are fetched and stored together, in at most batchRuns runs.
	batchInstances = 1000
	batchRuns      = 200
	// readers is the number of requests that Airflow is sent at once, which is its default number of workers.
	readers = 4
)

// DAGReport says what became of one DAG.
type DAGReport struct {
	ID string `json:"dag_id"`
	imported.Result
	// Unchanged counts the runs that an earlier import brought.
	Unchanged int `json:"unchanged_runs"`
	// Unfinished are the runs that Airflow has queued or running.
	Unfinished []string `json:"unfinished_runs,omitempty"`
	Paused     bool     `json:"is_paused"`
	// Unpaused is set if this import did that, and so the DAG is now active on both sides.
	Unpaused bool `json:"unpaused,omitempty"`
	// Note says why Paused is not as in Airflow.
	Note string `json:"note,omitempty"`
}

type dagImport struct {
	*Import
	DAGReport
	dag      dag
	progress func(what string, done float64)
	storing  sync.Mutex
}

func (d *dagImport) path() string { return remote.Medusa + remote.Path("dags", d.ID, "history") }

func (d *dagImport) run(ctx context.Context) error {
	d.progress(d.ID, 0)
	var known struct{ Runs []imported.KnownRun }
	if err := d.To.Exchange(ctx, http.MethodGet, d.path(), nil, &known); err != nil {
		return err
	}
	runs, err := list[run](ctx, d.From, remote.Path("dags", d.ID, "dagRuns"), "dag_runs", "id")
	if err != nil {
		return err
	}
	differs, err := d.advanceSchedule(ctx, runs)
	if err != nil {
		return err
	}
	if err := d.copyRuns(ctx, d.changed(runs, known.Runs)); err != nil {
		return err
	}
	paused := d.dag.Paused
	switch {
	case hasMoved(known.Runs, runs):
		if paused != d.Paused {
			d.Note = "Medusa has run it since the last import, so its paused flag is left alone"
		}
		return nil
	case differs:
		paused = true
		d.Note = fmt.Sprintf("one side reads its schedule as data intervals and the other as trigger times, "+
			"so it is kept paused; start Medusa with --airflow-version %d, or name the timetable in the file", d.From.major)
	case len(d.Unfinished) > 0 && !d.FailUnfinished:
		paused = true
		d.Note = "it is kept paused while Airflow has unfinished runs; import again when they have ended, or with --fail-unfinished"
	case d.KeepPaused:
		paused = paused || d.Paused
	}
	if paused != d.Paused && !d.DryRun {
		if _, err := d.To.Call(ctx, http.MethodPatch, remote.Airflow+remote.Path("dags", d.ID), remote.Object{"is_paused": paused}); err != nil {
			return err
		}
	}
	d.Paused, d.Unpaused = paused, d.Paused && !paused
	return nil
}

// changed gives the runs that Medusa does not have as they are now.
func (d *dagImport) changed(runs []run, known []imported.KnownRun) (changed []imported.Run) {
	byID := map[string]imported.KnownRun{}
	for _, run := range known {
		byID[run.Name] = run
	}
	end := func(at *time.Time) int64 {
		if at == nil {
			return 0
		}
		return at.UnixMicro()
	}
	for _, run := range runs {
		if !run.State.Done() {
			d.Unfinished = append(d.Unfinished, run.ID)
			if !d.FailUnfinished {
				continue
			}
		}
		if ours := byID[run.ID]; ours.Imported && ours.State == run.State && end(ours.EndedAt) == end(run.EndedAt) {
			d.Unchanged++
		} else {
			changed = append(changed, run.imported())
		}
	}
	return changed
}

// copyRuns sizes its batches by the latest run, so that Airflow's pages are full and its offsets small.
func (d *dagImport) copyRuns(ctx context.Context, runs []imported.Run) error {
	if len(runs) == 0 {
		return nil
	}
	rest, total := runs[:len(runs)-1], len(runs)
	if err := d.copyBatch(ctx, runs[len(rest):], total); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for batch := range slices.Chunk(rest, min(max(batchInstances/max(d.Instances, 1), 1), batchRuns)) {
		group.Go(func() error { return d.copyBatch(ctx, batch, total) })
	}
	err := group.Wait()
	slices.Sort(d.Kept)
	return err
}

func (d *dagImport) copyBatch(ctx context.Context, runs []imported.Run, total int) error {
	runs = slices.Clone(runs) // so that the instances are not kept
	if err := d.From.addInstances(ctx, d.ID, runs); err != nil {
		return err
	}
	d.storing.Lock()
	defer d.storing.Unlock()
	var result imported.Result
	if err := d.To.Exchange(ctx, http.MethodPost, d.path(), remote.Object{"runs": runs, "dry_run": d.DryRun}, &result); err != nil {
		return err
	}
	d.Runs = d.Runs + result.Runs
	d.Instances = d.Instances + result.Instances
	d.Kept = append(d.Kept, result.Kept...)
	if d.UnknownTasks == nil {
		d.UnknownTasks = map[string]int{}
	}
	for taskID, count := range result.UnknownTasks {
		d.UnknownTasks[taskID] += count
	}
	done := d.Runs + len(d.Kept)
	d.progress(fmt.Sprintf("%s: %d of %d runs", d.ID, done, total), float64(done)/float64(total))
	return nil
}

// advanceSchedule goes on as Airflow would: after its latest scheduled or backfill run, finished or not.
func (d *dagImport) advanceSchedule(ctx context.Context, runs []run) (differs bool, err error) {
	var last *imported.Run
	for i := range runs {
		run := runs[i].imported()
		if (run.Type == flow.RunScheduled || run.Type == flow.RunBackfill) && run.LogicalDate != nil && (last == nil || run.LogicalDate.After(*last.LogicalDate)) {
			last = &run
		}
	}
	if last == nil {
		return false, nil
	}
	body := remote.Object{"data_interval_start": last.IntervalStart, "data_interval_end": last.IntervalEnd, "dry_run": d.DryRun}
	if last.IntervalStart == nil { // from before Airflow 2.2
		body["data_interval_start"] = last.LogicalDate
		body["data_interval_end"] = last.LogicalDate
	}
	answer, err := d.To.Call(ctx, http.MethodPost, d.path()+"/cursor", body)
	return answer.Is("schedule_differs") && last.IntervalStart != nil, err
}

// hasMoved reports a DAG that was imported before, and that Medusa has gone on with.
func hasMoved(known []imported.KnownRun, theirs []run) bool {
	var latest time.Time
	for i := range theirs {
		if at := theirs[i].imported().RunAfter; at.After(latest) {
			latest = at
		}
	}
	return slices.ContainsFunc(known, func(run imported.KnownRun) bool { return run.Imported }) &&
		slices.ContainsFunc(known, func(run imported.KnownRun) bool {
			return !run.Imported && run.State != flow.Queued && run.RunAfter.After(latest)
		})
}
