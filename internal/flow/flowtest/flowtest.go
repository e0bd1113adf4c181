// Package flowtest builds definitions for tests.
package flowtest

import (
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// Definition is a DAG under construction.
type Definition struct{ *flow.DAG }

// DAG gives an unscheduled Airflow 2 DAG of shell tasks, from chains such as "a > b > c" or "a > b,c > d".
func DAG(id string, chains ...string) Definition {
	d := Definition{&flow.DAG{
		Format: flow.DefinitionFormat, ID: id, File: id + ".py", AirflowVersion: 2, Timezone: "UTC",
		Schedule: timetable.Spec{Kind: timetable.KindNone}, Catchup: true, MaxActiveRuns: 16, MaxActiveTasks: 16,
	}}
	for _, chain := range chains {
		var parents []string
		for step := range strings.SplitSeq(chain, " > ") {
			ids := strings.Split(step, ",")
			for _, id := range ids {
				d.Task(id)
			}
			for _, parent := range parents {
				d.Task(parent).Downstream = append(d.Task(parent).Downstream, ids...)
			}
			parents = ids
		}
	}
	return d
}

// Task finds a task, and adds it if it is new. The pointer holds until another is added.
func (d Definition) Task(id string) *flow.Task {
	at, found := slices.BinarySearchFunc(d.Tasks, id, func(task flow.Task, id string) int { return strings.Compare(task.ID, id) })
	if !found {
		d.Tasks = slices.Insert(d.Tasks, at, flow.Task{
			ID: id, Operator: "BashOperator", Kind: flow.KindShell, Owner: "airflow", TriggerRule: flow.AllSuccess,
			Queue: flow.DefaultQueue, Pool: flow.DefaultPool, PoolSlots: 1, PriorityWeight: 1, WeightRule: flow.WeightDownstream,
			Command: &flow.Command{Script: "true"},
		})
	}
	return &d.Tasks[at]
}

// Daily gives the DAG a run for each day from start.
func (d Definition) Daily(start time.Time) Definition {
	d.Schedule = timetable.Spec{Kind: timetable.KindCron, Crons: []string{"@daily"}, Intervals: true}
	d.StartDate = &start
	return d
}

// Version compiles the definition, and panics if it is invalid.
func (d Definition) Version() *flow.Version {
	version := &flow.Version{DAG: d.DAG}
	if err := version.Compile(); err != nil {
		panic(err)
	}
	return version
}
