package oncall

import (
	"cmp"
	"context"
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
	// BlockedDAGs has, for each other DAG, the last of its tasks in Blocked.
	BlockedDAGs []Place
}

// Survey is everything that needs a person's attention, across all DAGs.
type Survey struct {
	// Incidents are sorted by impact: the other DAGs that they block, then the tasks, then the latest first.
	Incidents []*Incident
	// Partial is set if there are older failures than those that were looked at.
	Partial bool
	// Late holds the runs that are late for no cause among the Incidents.
	Late []Place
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
	g, err := readBlockGraph(ctx, s, failures, overdue)
	if err != nil {
		return nil, err
	}
	survey.Incidents = g.incidents(failures)
	survey.Late, err = g.late(ctx, s, overdue, survey.Incidents)
	return survey, err
}

func (g *blockGraph) incidents(failures []troubledb.Failure) []*Incident {
	blocks, explained := g.blockedBy(failures)
	var incidents []*Incident
	byTask := map[[2]string]*Incident{}
	for _, failure := range failures {
		key := taskKey{failure.RunID, failure.TaskID}
		name := [2]string{failure.DAGName, failure.TaskID}
		if explained[key] || g.node(key) == nil {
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
			incident.Place = g.place(key)
			incident.Lead = failure
		}
	}
	for _, incident := range incidents {
		g.gatherBlocked(incident, blocks)
	}
	slices.SortStableFunc(incidents, func(a, b *Incident) int {
		return cmp.Or(len(b.BlockedDAGs)-len(a.BlockedDAGs), len(b.Blocked)-len(a.Blocked))
	})
	return incidents
}

func (g *blockGraph) gatherBlocked(incident *Incident, blocks map[taskKey][]taskKey) {
	seen := map[taskKey]bool{}
	// dags holds where each other DAG stands in BlockedDAGs.
	dags := map[int64]int{}
	for _, failure := range incident.Failures {
		for _, key := range blocks[taskKey{failure.RunID, failure.TaskID}] {
			if seen[key] {
				continue
			}
			place := g.place(key)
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
