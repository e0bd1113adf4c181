package store

import (
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
)

type markerKey struct {
	runID  int64
	taskID string
}

// clearThroughMarkers clears a run's instances, and then what each marker among the selected tasks names.
// depth is how many more markers may be followed in a row.
func (e *runEdit) clearThroughMarkers(request Clear, followed map[markerKey]bool, depth int) ([]flow.Instance, error) {
	markers, err := e.markers(request.Selection)
	if err != nil {
		return nil, err
	}
	cleared, err := e.clear(request)
	if err != nil {
		return nil, err
	}
	for _, marker := range markers {
		left := min(depth, marker.Depth) - 1
		if left < 0 {
			return nil, flow.Invalidf("the ExternalTaskMarker for %s of %s lies deeper than recursion_depth allows; raise that", marker.TaskID, marker.DAGID)
		}
		run, err := findRun(e.tx, flow.RunQuery{DAGID: marker.DAGID, LogicalDate: &marker.LogicalDate, Scope: e.run.Scope})
		if err != nil {
			return nil, err
		}
		if run == nil || followed[markerKey{run.ID, marker.TaskID}] {
			continue
		}
		followed[markerKey{run.ID, marker.TaskID}] = true
		if allowed, err := reaches(e.tx, run.DAGID); err != nil {
			return nil, err
		} else if !allowed {
			continue
		}
		other, err := e.beginEdit(e.tx, run.ID)
		if err != nil {
			return nil, err
		}
		request.TaskIDs = []string{marker.TaskID}
		request.MapIndexes = nil
		request.Upstream = false
		further, err := other.clearThroughMarkers(request, followed, left)
		if err != nil {
			return nil, err
		}
		cleared = append(cleared, further...)
	}
	return cleared, nil
}

// markers gives what the selected markers named when they last ran, whatever their state is.
func (e *runEdit) markers(selection edits.Selection) ([]*flow.Marker, error) {
	if !selection.Downstream {
		return nil, nil
	}
	selection.OnlyFailed = false
	selection.OnlyRunning = false
	waits := slices.DeleteFunc(selection.Pick(e.graph, e.instances), func(i flow.Instance) bool { return e.graph.Node(i.TaskID).Kind != flow.KindWait })
	attempts, err := selectIn[flow.Attempt](e.tx, `SELECT waits_for FROM attempts WHERE id IN
		(SELECT MAX(id) FROM attempts WHERE waits_for IS NOT NULL AND instance_id IN ? GROUP BY instance_id)`, instanceIDs(waits))
	var markers []*flow.Marker
	for _, attempt := range attempts {
		if attempt.WaitsFor.Marker != nil {
			markers = append(markers, attempt.WaitsFor.Marker)
		}
	}
	return markers, err
}
