package flow

import (
	"fmt"
	"time"

	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// Limits on one backfill, whose runs are all made at once.
const (
	MaxBackfillRuns      = 10_000
	MaxBackfillInstances = 200_000
)

// Reprocess says what a backfill of real history does about a period that has a run.
type Reprocess string

// Airflow's choices. A run that is unfinished is always left alone.
const (
	ReprocessNone      Reprocess = "none"
	ReprocessFailed    Reprocess = "failed"
	ReprocessCompleted Reprocess = "completed"
)

// Reruns reports whether a run in this state is to run again.
func (r Reprocess) Reruns(state State) bool {
	switch r {
	case ReprocessCompleted:
		return state.Done()
	case ReprocessFailed:
		return state == Failed
	default:
		return false
	}
}

// Backfill is a set of runs for past periods. An isolated one has its id for their scope.
type Backfill struct {
	ID    int64
	DAGID int64
	// FromDate and ToDate are as the person wrote them.
	FromDate, ToDate     string
	Tasks                []string `gorm:"serializer:json"`
	Isolated, Downstream bool
	Reprocess            Reprocess
	Conf                 string
	// MaxActiveRuns counts each DAG by itself, or runs that wait for another DAG could take every place.
	MaxActiveRuns     int
	Backwards         bool
	Paused, Cancelled bool
	CreatedBy         string
	CreatedAt         time.Time
}

// Scope gives that of its runs.
func (b *Backfill) Scope() int64 {
	if b.Isolated {
		return b.ID
	}
	return HistoryScope
}

// Run gives its run of one period.
func (b *Backfill) Run(period timetable.Period) Run {
	return Run{
		Name: ScopedName(b.Scope(), RunName(RunBackfill, period.RunAfter)), Scope: b.Scope(), BackfillID: b.ID, Type: RunBackfill, State: Queued,
		Conf: b.Conf, LogicalDate: &period.Start, IntervalStart: &period.Start, IntervalEnd: &period.End, RunAfter: period.RunAfter,
	}
}

// ScopedName keeps a run id from taking, or finding, one of real history.
func ScopedName(scope int64, name string) string {
	if scope == HistoryScope {
		return name
	}
	return fmt.Sprintf("isolated_%d__%s", scope, name)
}

// BackfillPart is one run of a backfill that has yet to be made.
type BackfillPart struct {
	DAG    *DAGSnapshot
	Period timetable.Period
	// Selected holds the ids of the tasks that are to run, and is nil for all.
	Selected map[string]bool
}
