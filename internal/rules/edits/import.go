package edits

import (
	"cmp"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/imported"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// ImportedRun is a finished run of another scheduler, fitted to a DAG's live code. Its instances have no RunID yet.
type ImportedRun struct {
	Run       flow.Run
	Instances []flow.Instance
}

// ImportSource is a Source that also finds the runs in an imported run's way.
type ImportSource interface {
	Source
	// RunsInTheWay gives the runs that have a run's name, or its logical date in its scope.
	RunsInTheWay(run *flow.Run) ([]flow.Run, error)
}

// Import stores finished runs on a DAG's live code. It replaces a run that was imported before, and a run that Medusa has
// scheduled but not begun. Any other run of Medusa's own stays.
func Import(source ImportSource, dagID int64, runs []imported.Run) (PutImportedRuns, imported.Result, error) {
	if err := checkImport(runs); err != nil {
		return PutImportedRuns{}, imported.Result{}, err
	}
	code, err := source.LiveCode(dagID)
	if err != nil {
		return PutImportedRuns{}, imported.Result{}, err
	}
	var change PutImportedRuns
	result := imported.Result{UnknownTasks: map[string]int{}}
	replaced := map[int64]bool{}
	for i := range runs {
		run := importedRow(&runs[i])
		code.pin(&run, dagID)
		fits, err := findPlace(source, &run, replaced)
		if err != nil {
			return PutImportedRuns{}, imported.Result{}, err
		}
		if !fits {
			result.Kept = append(result.Kept, run.Name)
			continue
		}
		instances := fitInstances(code.Version.Graph, &run, runs[i].Instances, result.UnknownTasks)
		change.Runs = append(change.Runs, ImportedRun{Run: run, Instances: instances})
		result.Runs++
		result.Instances += len(instances)
	}
	return change, result, nil
}

func checkImport(runs []imported.Run) error {
	names := map[string]bool{}
	dates := map[int64]bool{}
	for i := range runs {
		run := &runs[i]
		if err := run.Validate(); err != nil {
			return err
		}
		repeatsDate := run.LogicalDate != nil && dates[run.LogicalDate.UnixMicro()]
		if names[run.Name] || repeatsDate {
			return flow.Conflictf("the run %q has the id or the logical date of an earlier run in this import; leave one out", run.Name)
		}
		names[run.Name] = true
		if run.LogicalDate != nil {
			dates[run.LogicalDate.UnixMicro()] = true
		}
	}
	return nil
}

func storedInstant(at *time.Time) *time.Time {
	if at == nil {
		return nil
	}
	return new(flow.Instant(*at))
}

func importedRow(r *imported.Run) flow.Run {
	return flow.Run{
		Name: r.Name, Type: r.Type, State: r.State, Wait: reasons.Imported.With(),
		LogicalDate: storedInstant(r.LogicalDate), RunAfter: flow.Instant(r.RunAfter),
		// A run from before Airflow had data intervals stands for an instant.
		IntervalStart: storedInstant(cmp.Or(r.IntervalStart, r.LogicalDate)),
		IntervalEnd:   storedInstant(cmp.Or(r.IntervalEnd, r.LogicalDate)),
		Conf:          cmp.Or(string(r.Conf), "{}"), Note: r.Note, TriggeredBy: cutName(r.TriggeredBy),
		QueuedAt: flow.Instant(*cmp.Or(r.StartedAt, &r.RunAfter)), StartedAt: storedInstant(r.StartedAt), EndedAt: storedInstant(r.EndedAt),
	}
}

// findPlace reports whether an imported run can be stored. If the run replaces another, it takes that run's id, which is
// added to replaced.
func findPlace(source ImportSource, run *flow.Run, replaced map[int64]bool) (bool, error) {
	inTheWay, err := source.RunsInTheWay(run)
	if err != nil {
		return false, err
	}
	inTheWay = slices.DeleteFunc(inTheWay, func(other flow.Run) bool { return replaced[other.ID] })
	if len(inTheWay) != 1 {
		return len(inTheWay) == 0, nil
	}
	old, instances, err := source.OpenRun(inTheWay[0].ID)
	if err != nil {
		return false, err
	}
	begun := slices.ContainsFunc(instances, func(i flow.Instance) bool { return i.TryNumber > 0 || i.AttemptID != 0 })
	untouched := old.Type == flow.RunScheduled && !old.State.Done() && !begun
	if old.Wait.Code != reasons.EndImported && !untouched {
		return false, nil
	}
	replaced[old.ID] = true
	run.ID = old.ID
	run.Revision = old.Revision + 1 // This refuses any plan that was made for the old run.
	return true, nil
}

// bySeverity orders states so that, of a task's instances, the one latest in this list stands for them all.
var bySeverity = []flow.State{flow.Removed, flow.Skipped, flow.Success, flow.None, flow.UpstreamFailed, flow.Failed}

// fitInstances fits a run's instances to the live DAG, which may no longer map a task. It leaves out the instances of
// tasks that the DAG lacks, and counts those in unknownTasks.
func fitInstances(graph *flow.Graph, run *flow.Run, given []imported.Instance, unknownTasks map[string]int) []flow.Instance {
	type instanceKey struct {
		taskID   string
		mapIndex int
	}
	var rows []flow.Instance
	places := map[instanceKey]int{}
	for _, from := range given {
		node := graph.Node(from.TaskID)
		if node == nil {
			unknownTasks[from.TaskID]++
			continue
		}
		if node.Expansion == nil {
			from.MapIndex = flow.Unmapped
		}
		row := flow.Instance{
			TaskID: from.TaskID, MapIndex: from.MapIndex, State: from.State,
			TryNumber: from.TryNumber, MaxTries: max(node.Retries, from.TryNumber-1),
		}
		if row.State != flow.None {
			row.EndedAt = storedInstant(cmp.Or(from.EndedAt, run.EndedAt))
			row.Wait = reasons.Imported.With()
		}
		key := instanceKey{row.TaskID, row.MapIndex}
		at, taken := places[key]
		switch {
		case !taken:
			places[key] = len(rows)
			rows = append(rows, row)
		case slices.Index(bySeverity, row.State) > slices.Index(bySeverity, rows[at].State):
			rows[at] = row
		}
	}
	return rows
}
