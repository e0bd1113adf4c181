package edits

import (
	"math"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// ClearOptions say how instances are cleared.
type ClearOptions struct {
	// KeepVersion reruns on the run's own code instead of the latest.
	KeepVersion bool
	// AcrossDAGs also clears all that depends on the instances in other runs.
	AcrossDAGs bool
	// By names the person.
	By string
}

// Clear resets the selected instances with their setups and teardowns, stops any that are running, and reopens their
// runs. With Downstream it follows ExternalTaskMarkers into other DAGs. What has run on the instances elsewhere becomes
// stale, unless it is cleared too.
func Clear(source Source, now time.Time, runIDs []int64, selection Selection, options ClearOptions) (Outcome, error) {
	selection.SetupsAndTeardowns = true
	d := newDraft(source, now)
	walk := markerWalk{draft: d, options: options, followed: map[markerKey]bool{}}
	cleared, err := d.editEach(runIDs, func(run *runDraft) ([]flow.Instance, error) {
		if options.AcrossDAGs { // The edges lead wherever a marker would.
			return run.rerun(run.pick(selection), options)
		}
		return walk.clear(run, selection, math.MaxInt)
	})
	if err != nil {
		return Outcome{}, err
	}
	return d.finishClear(cleared, options)
}

// ClearPicks is Clear with a selection for each run. It follows edges but no markers, and adds no setups or teardowns
// unless a selection asks for them.
func ClearPicks(source Source, now time.Time, picks Picks, options ClearOptions) (Outcome, error) {
	d := newDraft(source, now)
	cleared, err := d.editEach(picks.runIDs(), func(run *runDraft) ([]flow.Instance, error) {
		return run.rerun(run.pick(picks[run.run.ID]), options)
	})
	if err != nil {
		return Outcome{}, err
	}
	return d.finishClear(cleared, options)
}

func (d *draft) finishClear(cleared []flow.Instance, options ClearOptions) (Outcome, error) {
	cleared, err := d.followEdges(cleared, options)
	if err != nil {
		return Outcome{}, err
	}
	return d.finish(cleared)
}

// rerun clears some instances of the run, and gives them as they were. With no instances it leaves the run alone.
func (r *runDraft) rerun(selected []*flow.Instance, options ClearOptions) ([]flow.Instance, error) {
	if len(selected) == 0 {
		return nil, nil
	}
	// This refusal comes before any that would tell of the run's markers.
	if err := r.checkAllowed(); err != nil {
		return nil, err
	}
	if !options.KeepVersion {
		if err := r.moveToLatest(); err != nil {
			return nil, err
		}
		// A task that the latest version lacks has just been marked as removed.
		selected = slices.DeleteFunc(selected, func(instance *flow.Instance) bool { return r.node(instance.TaskID) == nil })
	}
	before := storedCopies(selected)
	r.reset(selected, reasons.ClearedBy.With(options.By))
	if r.run.State.Done() {
		r.run.ClearNumber++
	}
	r.reopen()
	return before, nil
}

// moveToLatest pins the run to its DAG's live code, and gives the run that version's tasks.
func (r *runDraft) moveToLatest() error {
	code, err := r.draft.liveCode(r.run.DAGID)
	if err != nil {
		return err
	}
	sameVersion := code.Version.ID == r.run.VersionID
	code.pin(&r.run, r.run.DAGID)
	if sameVersion {
		return nil
	}
	r.version = code.Version
	gone := r.where(func(i flow.Instance) bool { return r.node(i.TaskID) == nil && i.State != flow.Removed })
	back := r.where(func(i flow.Instance) bool { return r.node(i.TaskID) != nil && i.State == flow.Removed })
	r.end(gone, flow.Removed, reasons.TaskRemoved.With())
	r.reset(back, i18n.Text{})
	r.addNewTasks()
	return nil
}

// addNewTasks gives the run instances of the tasks that it lacks. In a partial backfill they are not selected.
func (r *runDraft) addNewTasks() {
	present := map[string]bool{}
	partial := false
	for _, instance := range r.instances {
		present[instance.TaskID] = true
		partial = partial || instance.Unselected
	}
	for _, node := range r.version.Graph.Nodes {
		if present[node.ID] {
			continue
		}
		for _, instance := range r.run.InstancesOf(node, !partial) {
			r.instances = append(r.instances, &instance)
		}
	}
}
