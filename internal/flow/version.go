package flow

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// Version is a definition together with what produced it. It never changes.
type Version struct {
	// ID and Number are given by the store. Number counts a DAG's versions from 1.
	ID     int64 `json:"-"`
	Number int   `json:"-"`

	DAG *DAG `json:"dag"`
	// Source is a hash of the files and Variables that the evaluation read.
	Source    string             `json:"source"`
	Variables map[string]*string `json:"variables,omitempty"`
	Secrets   []string           `json:"secrets,omitempty"`

	Graph     *Graph               `json:"-"`
	Timetable *timetable.Timetable `json:"-"`
}

// Compile validates the definition and builds Graph and Timetable.
func (v *Version) Compile() error {
	if err := v.DAG.validate(); err != nil {
		return err
	}
	var err error
	if v.Timetable, err = timetable.New(v.DAG.Schedule); err != nil {
		return Invalidf("DAG %s: %v", v.DAG.ID, err)
	}
	v.Graph, err = newGraph(v.DAG)
	return err
}

// neighbours gives the logical dates behind Airflow 2's prev_ds and next_ds.
func (v *Version) neighbours(run *Run) (previous, next *time.Time) {
	if v.DAG.AirflowVersion >= 3 || run.LogicalDate == nil {
		return nil, nil
	}
	if run.TriggeredBy != "" {
		return run.LogicalDate, run.LogicalDate // a run that a person triggered is outside the schedule
	}
	if date, ok := v.Timetable.Previous(*run.LogicalDate); ok {
		previous = &date
	}
	interval := timetable.Interval{Start: *run.IntervalStart, End: *run.IntervalEnd}
	if period, ok := v.Timetable.Next(&interval, timetable.Bounds{Catchup: true}, run.RunAfter); ok {
		next = &period.Start
	}
	return previous, next
}

// Same reports whether evaluating a file again has changed nothing. Start and end dates that moved although
// no input did come from the clock, as with start_date=datetime.now(), and the first ones stand.
func (v *Version) Same(other *Version) bool {
	return v.Source == other.Source && slices.Equal(v.Secrets, other.Secrets) && bytes.Equal(v.DAG.undated(), other.DAG.undated())
}

func (d *DAG) undated() []byte {
	dag := *d
	dag.StartDate, dag.EndDate, dag.Tasks = nil, nil, slices.Clone(d.Tasks)
	for i := range dag.Tasks {
		dag.Tasks[i].StartDate, dag.Tasks[i].EndDate = nil, nil
	}
	text, _ := json.Marshal(dag) // it was read from JSON
	return text
}

// Owners gives the tasks' owners, sorted.
func (d *DAG) Owners() []string {
	var owners []string
	for i := range d.Tasks {
		owners = append(owners, d.Tasks[i].Owner)
	}
	slices.Sort(owners)
	return slices.Compact(owners)
}
