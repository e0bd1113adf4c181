package edits

import (
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// markerWalk follows ExternalTaskMarkers from run to run, and visits each task that they name once.
type markerWalk struct {
	draft    *draft
	options  ClearOptions
	followed map[markerKey]bool
}

type markerKey struct {
	runID  int64
	taskID string
}

// clear clears a run's selected instances, and then what each marker among the selected tasks names. depth is how many
// more markers may be followed in a row.
func (w markerWalk) clear(run *runDraft, selection Selection, depth int) ([]flow.Instance, error) {
	markers, err := run.markers(selection)
	if err != nil {
		return nil, err
	}
	cleared, err := run.rerun(run.pick(selection), w.options)
	if err != nil {
		return nil, err
	}
	for _, marker := range markers {
		depthLeft := min(depth, marker.Depth) - 1
		if depthLeft < 0 {
			return nil, flow.Invalidf("the ExternalTaskMarker for %s of %s lies deeper than recursion_depth allows; raise that",
				marker.TaskID, marker.DAGID)
		}
		target, err := w.open(marker, run.run.Scope)
		if err != nil {
			return nil, err
		}
		if target == nil {
			continue
		}
		named := selection
		named.TaskIDs = []string{marker.TaskID}
		named.MapIndexes = nil
		named.Upstream = false
		further, err := w.clear(target, named, depthLeft)
		if err != nil {
			return nil, err
		}
		cleared = append(cleared, further...)
	}
	return cleared, nil
}

// open gives the run that a marker names. It gives nil if there is no such run, if the walk has been to the marker's task
// already, or if the person may not change the run.
func (w markerWalk) open(marker *flow.Marker, scope int64) (*runDraft, error) {
	run, err := w.draft.source.FindRun(flow.RunQuery{DAGID: marker.DAGID, LogicalDate: &marker.LogicalDate, Scope: scope})
	if err != nil || run == nil {
		return nil, err
	}
	key := markerKey{run.ID, marker.TaskID}
	if w.followed[key] {
		return nil, nil
	}
	w.followed[key] = true
	allowed, err := w.draft.mayChange(run.DAGID)
	if err != nil || !allowed {
		return nil, err
	}
	return w.draft.open(run.ID)
}

// markers gives what the selected markers named when they last ran, whatever their state is now.
func (r *runDraft) markers(selection Selection) ([]*flow.Marker, error) {
	if !selection.Downstream {
		return nil, nil
	}
	selection.OnlyFailed = false
	selection.OnlyRunning = false
	waits := slices.DeleteFunc(r.pick(selection), func(i *flow.Instance) bool { return r.node(i.TaskID).Kind != flow.KindWait })
	return r.draft.source.Markers(storedIDs(waits))
}
