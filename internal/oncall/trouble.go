package oncall

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/troubledb"
)

const (
	// MaxFailures is how many of the latest failures a Survey looks at.
	MaxFailures = 500
	// maxSurveyedRuns ends the walk along edges, which a `previous` edge could lead through all history.
	maxSurveyedRuns = 2000
	// A run is late once it has been due for lateGrace and twice the time that its tasks usually take.
	lateGrace      = time.Hour
	maxOverdueRuns = 200
)

// Place is a task of a run or, with no TaskID, the run.
type Place struct {
	troubledb.RunBrief
	Version *flow.Version
	TaskID  string
}

// Teams gives those that own it.
func (p Place) Teams() []string {
	if node := p.Version.Graph.Node(p.TaskID); node != nil {
		return roles.TeamsOf([]string{node.Owner})
	}
	return roles.TeamsOf(p.Version.DAG.Owners())
}

// Incident is a root cause: the failures of one task that no other failure explains.
type Incident struct {
	// Place is the failure that blocks the most.
	Place
	Lead     troubledb.Failure
	Failures []troubledb.Failure
	// Blocked holds the tasks that cannot succeed before these do, the nearest first.
	Blocked []Place
	// BlockedDAGs has, for each other DAG, the last of them.
	BlockedDAGs []Place
}

// Survey is what needs somebody, across all DAGs.
type Survey struct {
	// Incidents are sorted by impact: the other DAGs that they block, then the tasks, then the latest first.
	Incidents []*Incident
	// Partial is set if there are older failures than those that were looked at.
	Partial bool
	// Late holds the runs that are late for no cause among the Incidents.
	Late []Place
	// versions need not be decoded for the next survey while somebody holds this one.
	versions map[int64]*flow.Version
}

type taskKey struct {
	runID  int64
	taskID string
}

// surveyor holds the runs that have a failure or wait, however far off, for one.
type surveyor struct {
	runs     map[int64]troubledb.RunBrief
	versions map[int64]*flow.Version
	states   map[int64]flow.TaskStates
	waiters  map[taskKey][]taskKey
}

// TakeSurvey finds the root causes of all that has failed, and what is late.
func TakeSurvey(ctx context.Context, s *store.Store) (*Survey, error) {
	failures, err := s.Troubles.Failures(ctx, MaxFailures+1)
	if err != nil {
		return nil, err
	}
	survey := &Survey{Partial: len(failures) > MaxFailures}
	failures = failures[:min(len(failures), MaxFailures)]
	overdue, err := s.Troubles.OverdueRuns(ctx, flow.Now().Add(-lateGrace), maxOverdueRuns)
	if err != nil {
		return nil, err
	}
	v := &surveyor{runs: map[int64]troubledb.RunBrief{}, waiters: map[taskKey][]taskKey{}}
	if err := v.read(ctx, s, failures, overdue); err != nil {
		return nil, err
	}
	survey.Incidents = v.incidents(failures)
	survey.versions = v.versions
	survey.Late, err = v.late(ctx, s, overdue, survey.Incidents)
	return survey, err
}

func (v *surveyor) read(ctx context.Context, s *store.Store, failures []troubledb.Failure, overdue []troubledb.RunBrief) (err error) {
	var fresh, versionIDs []int64
	add := func(run troubledb.RunBrief) {
		if _, known := v.runs[run.RunID]; !known {
			v.runs[run.RunID] = run
			fresh = append(fresh, run.RunID)
			versionIDs = append(versionIDs, run.VersionID)
		}
	}
	for _, failure := range failures {
		add(failure.RunBrief)
	}
	for len(fresh) > 0 && len(v.runs) < maxSurveyedRuns {
		edges, err := s.Troubles.WaitingEdges(ctx, fresh)
		fresh = nil
		if err != nil {
			return err
		}
		for _, edge := range edges {
			parent := taskKey{edge.ParentRunID, edge.ParentTask}
			v.waiters[parent] = append(v.waiters[parent], taskKey{edge.RunID, edge.TaskID})
			add(edge.RunBrief)
		}
	}
	for _, run := range overdue {
		versionIDs = append(versionIDs, run.VersionID)
	}
	v.versions, err = s.Versions.ByID(ctx, versionIDs)
	if err == nil {
		v.states, err = s.Instances.TaskStates(ctx, slices.Collect(maps.Keys(v.runs)))
	}
	return err
}

func (v *surveyor) place(key taskKey) Place {
	run := v.runs[key.runID]
	return Place{run, v.versions[run.VersionID], key.taskID}
}

func (v *surveyor) node(key taskKey) *flow.Node {
	if version := v.place(key).Version; version != nil {
		return version.Graph.Node(key.taskID)
	}
	return nil
}

// below gives the tasks that wait for one, or have failed for its sake.
func (v *surveyor) below(start taskKey) []taskKey {
	found := []taskKey{start}
	seen := map[taskKey]bool{start: true}
	for i := 0; i < len(found); i++ {
		key := found[i]
		next := slices.Concat(v.waiters[key], v.waiters[taskKey{runID: key.runID}])
		for _, child := range v.node(key).Children {
			// One that has started or failed by itself was let go by its trigger rule.
			if state, _ := v.states[key.runID].Of(child.ID); state == flow.None || state == flow.UpstreamFailed {
				next = append(next, taskKey{key.runID, child.ID})
			}
		}
		for _, child := range next {
			if state, exists := v.states[child.runID].Of(child.taskID); exists && !state.Satisfies() && state != flow.Running && !seen[child] && v.node(child) != nil {
				seen[child], found = true, append(found, child)
			}
		}
	}
	return found[1:]
}

// walk gives what each failure blocks, and all that any of them does.
func (v *surveyor) walk(failures []troubledb.Failure) (blocks map[taskKey][]taskKey, explained map[taskKey]bool) {
	blocks = map[taskKey][]taskKey{}
	explained = map[taskKey]bool{}
	for _, failure := range slices.Backward(failures) {
		key := taskKey{failure.RunID, failure.TaskID}
		if _, walked := blocks[key]; walked || explained[key] || v.node(key) == nil {
			continue
		}
		blocks[key] = v.below(key)
		for _, blocked := range blocks[key] {
			explained[blocked] = true
		}
	}
	return blocks, explained
}

func (v *surveyor) incidents(failures []troubledb.Failure) []*Incident {
	blocks, explained := v.walk(failures)
	var incidents []*Incident
	byTask := map[[2]string]*Incident{}
	for _, failure := range failures {
		key := taskKey{failure.RunID, failure.TaskID}
		name := [2]string{failure.DAGName, failure.TaskID}
		if explained[key] || v.node(key) == nil {
			continue
		}
		incident := byTask[name]
		if incident == nil {
			incident = &Incident{}
			byTask[name] = incident
			incidents = append(incidents, incident)
		}
		incident.Failures = append(incident.Failures, failure)
		if len(incident.Failures) == 1 || len(blocks[key]) > len(blocks[taskKey{incident.RunID, incident.TaskID}]) {
			incident.Place, incident.Lead = v.place(key), failure
		}
	}
	for _, incident := range incidents {
		v.weigh(incident, blocks)
	}
	slices.SortStableFunc(incidents, func(a, b *Incident) int {
		return cmp.Or(len(b.BlockedDAGs)-len(a.BlockedDAGs), len(b.Blocked)-len(a.Blocked))
	})
	return incidents
}

func (v *surveyor) weigh(incident *Incident, blocks map[taskKey][]taskKey) {
	seen, dags := map[taskKey]bool{}, map[int64]int{}
	for _, failure := range incident.Failures {
		for _, key := range blocks[taskKey{failure.RunID, failure.TaskID}] {
			if seen[key] {
				continue
			}
			place := v.place(key)
			seen[key] = true
			incident.Blocked = append(incident.Blocked, place)
			if at, known := dags[place.DAGID]; known {
				incident.BlockedDAGs[at] = place
			} else if place.DAGID != incident.DAGID {
				dags[place.DAGID] = len(incident.BlockedDAGs)
				incident.BlockedDAGs = append(incident.BlockedDAGs, place)
			}
		}
	}
}
