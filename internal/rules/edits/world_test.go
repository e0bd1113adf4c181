package edits_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
)

var now = time.Date(2024, 3, 10, 12, 0, 0, 0, time.UTC)

func march(day int) time.Time { return time.Date(2024, 3, day, 0, 0, 0, 0, time.UTC) }

// world is a Source in memory. DAGs, versions, runs and instances are numbered from 1.
type world struct {
	dagNames  []string
	versions  []*flow.Version
	runs      []*flow.Run
	instances []flow.Instance
	edges     []edits.Dependant
	markers   map[int64]*flow.Marker
	// forbidden names a DAG that the person may not change.
	forbidden string
}

// define makes a definition its DAG's live version.
func (w *world) define(definition flowtest.Definition) *flow.DAGSnapshot {
	if !slices.Contains(w.dagNames, definition.ID) {
		w.dagNames = append(w.dagNames, definition.ID)
	}
	version := definition.Version()
	w.versions = append(w.versions, version)
	version.ID = int64(len(w.versions))
	return &flow.DAGSnapshot{ID: w.dagID(definition.ID), Version: version}
}

func (w *world) dagID(name string) int64 { return int64(slices.Index(w.dagNames, name) + 1) }

// addRun makes the run of a day in March, from a text such as "a=success b= m[0]=running".
func (w *world) addRun(dagName string, day int, state flow.State, instances string) *flow.Run {
	code, _ := w.LiveCode(w.dagID(dagName))
	run := &flow.Run{
		ID: int64(len(w.runs) + 1), DAGID: w.dagID(dagName), Name: fmt.Sprint(dagName, day), Type: flow.RunScheduled, State: state,
		VersionID: code.Version.ID, LogicalDate: new(march(day)), Conf: "{}",
	}
	w.runs = append(w.runs, run)
	for field := range strings.FieldsSeq(instances) {
		title, state, _ := strings.Cut(field, "=")
		taskID, index, mapped := strings.Cut(strings.TrimSuffix(title, "]"), "[")
		id := int64(len(w.instances) + 1)
		instance := flow.Instance{ID: id, RunID: run.ID, TaskID: taskID, MapIndex: flow.Unmapped, State: flow.State(state), AttemptID: id}
		if mapped {
			instance.MapIndex, _ = strconv.Atoi(index)
		}
		w.instances = append(w.instances, instance)
	}
	return run
}

func (w *world) instance(run *flow.Run, taskID string) *flow.Instance {
	return &w.instances[slices.IndexFunc(w.instances, func(i flow.Instance) bool { return i.RunID == run.ID && i.TaskID == taskID })]
}

func (w *world) addEdge(parent *flow.Run, parentTask string, child *flow.Run, task string) {
	w.edges = append(w.edges, edits.Dependant{
		RunID: child.ID, TaskID: task, DAGName: w.dagNames[child.DAGID-1], LogicalDate: child.LogicalDate,
		Edge: flow.Edge{ParentDAG: w.dagNames[parent.DAGID-1], ParentTask: parentTask, ParentDate: *parent.LogicalDate},
	})
}

func (w *world) Run(id int64) (*flow.Run, error) { return new(*w.runs[id-1]), nil }

func (w *world) OpenRun(id int64) (*flow.Run, []flow.Instance, error) {
	instances := slices.DeleteFunc(slices.Clone(w.instances), func(i flow.Instance) bool { return i.RunID != id })
	return new(*w.runs[id-1]), instances, nil
}

func (w *world) FindRun(query flow.RunQuery) (*flow.Run, error) {
	for _, run := range w.runs {
		hasDate := query.LogicalDate != nil && run.LogicalDate.Equal(*query.LogicalDate)
		if run.DAGID == w.dagID(query.DAGID) && (run.Name == query.RunID || hasDate) {
			return run, nil
		}
	}
	return nil, nil
}

func (w *world) RunsInTheWay(wanted *flow.Run) (found []flow.Run, _ error) {
	for _, run := range w.runs {
		if run.Name == wanted.Name || run.LogicalDate.Equal(*wanted.LogicalDate) {
			found = append(found, *run)
		}
	}
	return found, nil
}

func (w *world) Version(id int64) (*flow.Version, error) { return w.versions[id-1], nil }

func (w *world) LiveCode(dagID int64) (code edits.Code, _ error) {
	for _, version := range w.versions {
		if w.dagID(version.DAG.ID) == dagID {
			code = edits.Code{Version: version, DeployID: version.ID}
		}
	}
	return code, nil
}

func (w *world) MayChange(dagID int64) (bool, error) { return w.dagNames[dagID-1] != w.forbidden, nil }

func (w *world) Dependants(_ int64, dagName string, date time.Time) ([]edits.Dependant, error) {
	ofAnotherRun := func(edge edits.Dependant) bool { return edge.ParentDAG != dagName || !edge.ParentDate.Equal(date) }
	return slices.DeleteFunc(slices.Clone(w.edges), ofAnotherRun), nil
}

func (w *world) Markers(instanceIDs []int64) (found []*flow.Marker, _ error) {
	for _, id := range instanceIDs {
		if w.markers[id] != nil {
			found = append(found, w.markers[id])
		}
	}
	return found, nil
}

// names gives a text such as "d1.a d1.m[0]" for some instances. An attempt has the id of its instance.
func (w *world) names(ids []int64) string {
	var names []string
	for _, id := range ids {
		instance := w.instances[id-1]
		names = append(names, w.runs[instance.RunID-1].Name+"."+instance.Title())
	}
	return strings.Join(names, " ")
}

// tell gives a rule's changes as text, or else its refusal.
func (w *world) tell(outcome edits.Outcome, err error) string {
	if err != nil {
		return "refused: " + err.Error()
	}
	var lines []string
	for _, change := range outcome.Changes {
		lines = append(lines, w.tellChange(change))
	}
	return strings.Join(lines, "; ")
}

func (w *world) tellChange(change edits.Change) string {
	switch change := change.(type) {
	case edits.StopAttempts:
		return fmt.Sprintf("stop %s (%s)", w.names(change.IDs), change.Reason)
	case edits.EndInstances:
		return fmt.Sprintf("%s %s", change.State, w.names(change.IDs))
	case edits.ResetInstances:
		return "reset " + w.names(change.IDs)
	case edits.SetStale:
		return fmt.Sprintf("stale=%t %s", change.Stale, w.names(change.IDs))
	case edits.AddInstances:
		text := "add"
		for _, instance := range change.Instances {
			text += " " + instance.Title()
		}
		return text
	case edits.SaveRun:
		return fmt.Sprintf("save %s %s", change.Run.Name, change.Run.State)
	case edits.AddRun:
		return "make " + change.Run.LogicalDate.Format(time.DateOnly)
	case edits.SaveBackfill:
		return fmt.Sprintf("paused=%t cancelled=%t", change.Paused, change.Cancelled)
	default:
		return fmt.Sprintf("%+v", change)
	}
}

// scene is one case of a rule. A wanted refusal need only be the start of the message.
type scene struct {
	name, want string
	play       func(w *world) (edits.Outcome, error)
}

func playScenes(t *testing.T, scenes []scene) {
	for _, scene := range scenes {
		t.Run(scene.name, func(t *testing.T) {
			w := &world{markers: map[int64]*flow.Marker{}}
			expect(t, w.tell(scene.play(w)), scene.want)
		})
	}
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	refusedAsWanted := strings.HasPrefix(want, "refused: ") && strings.HasPrefix(got, want)
	if got != want && !refusedAsWanted {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func tasks(ids ...string) edits.Selection { return edits.Selection{TaskIDs: ids} }

func downstreamOf(id string) edits.Selection {
	return edits.Selection{TaskIDs: []string{id}, Downstream: true}
}
