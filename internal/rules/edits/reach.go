package edits

import (
	"maps"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// MaxEditedRuns limits the runs that one clear or mark names, because it locks them all at once.
const MaxEditedRuns = 1000

// Reach says whether a clear or a mark also takes the earlier or the later runs of real history.
type Reach struct{ Past, Future bool }

// Dates is a span of logical dates that includes both ends. An end that is nil is open.
type Dates struct{ From, To *time.Time }

// Spreads reports whether the reach takes any other run.
func (r Reach) Spreads() bool { return r.Past || r.Future }

// Widen opens the ends of a span that the reach goes beyond.
func (r Reach) Widen(dates Dates) Dates {
	if r.Past {
		dates.From = nil
	}
	if r.Future {
		dates.To = nil
	}
	return dates
}

// Around gives the dates that the reach takes from a run.
func (r Reach) Around(run *flow.Run) (Dates, error) {
	if run.LogicalDate == nil {
		return Dates{}, flow.Invalidf("include_past and include_future need a run with a logical date, and %q has none", run.Name)
	}
	return r.Widen(Dates{From: run.LogicalDate, To: run.LogicalDate}), nil
}

// CheckPicked refuses to spread from a picked run that is outside real history.
func (r Reach) CheckPicked(run *flow.Run) error {
	if r.Spreads() && run.Kind() != flow.HistoryRun {
		return flow.Invalidf("include_past and include_future need a run of real history, and %q is not one", run.Name)
	}
	return nil
}

// Pick is an instance that a person has picked in a run. MapIndex is flow.Unmapped for every instance of the task.
type Pick struct {
	TaskID   string
	MapIndex int
}

// Picking is Naming for what was picked on a page, where a pick with no task stands for the whole run.
func (s Selection) Picking(picks []Pick) Selection {
	if slices.ContainsFunc(picks, func(pick Pick) bool { return pick.TaskID == "" }) {
		return s.Naming(nil)
	}
	return s.Naming(picks)
}

// Naming gives a copy of a selection that names some instances. No picks stand for every task.
func (s Selection) Naming(picks []Pick) Selection {
	s.MapIndexes = map[string][]int{}
	for _, pick := range picks {
		s.MapIndexes[pick.TaskID] = append(s.MapIndexes[pick.TaskID], pick.MapIndex)
	}
	s.TaskIDs = slices.Sorted(maps.Keys(s.MapIndexes))
	maps.DeleteFunc(s.MapIndexes, func(_ string, indexes []int) bool { return slices.Contains(indexes, flow.Unmapped) })
	return s
}

// CheckTaskIDs refuses a task id that none of some versions of a DAG has. It reads only as many versions as it needs.
func CheckTaskIDs(source Source, dagName string, versionIDs []int64, taskIDs []string) error {
	unknown := slices.Clone(taskIDs)
	for _, versionID := range versionIDs {
		if len(unknown) == 0 {
			break
		}
		version, err := source.Version(versionID)
		if err != nil {
			return err
		}
		unknown = slices.DeleteFunc(unknown, func(id string) bool { return version.Graph.Node(id) != nil })
	}
	if len(unknown) > 0 {
		return flow.NotFoundf("task_ids names %q, which is not a task of DAG %q", unknown[0], dagName)
	}
	return nil
}
