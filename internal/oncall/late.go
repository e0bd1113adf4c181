package oncall

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/troubledb"
)

// LateRuns gives the runs that are late. Unlike a Survey, it includes those that are late because of a failure.
func LateRuns(ctx context.Context, s *store.Store) ([]Place, error) {
	overdue, err := s.Troubles.OverdueRuns(ctx, flow.Now().Add(-lateGrace), maxOverdueRuns)
	if len(overdue) == 0 {
		return nil, err
	}
	g, err := readBlockGraph(ctx, s, nil, overdue)
	if err != nil {
		return nil, err
	}
	return g.late(ctx, s, overdue, nil)
}

func (g *blockGraph) late(ctx context.Context, s *store.Store, overdue []troubledb.RunBrief, incidents []*Incident) (late []Place, err error) {
	explained := map[int64]bool{}
	for _, incident := range incidents {
		for _, blocked := range incident.Blocked {
			explained[blocked.RunID] = true
		}
	}
	dagIDs := make([]int64, len(overdue))
	for i, run := range overdue {
		dagIDs[i] = run.DAGID
	}
	usual, err := s.Forecasts.Durations(ctx, dagIDs)
	for _, run := range overdue {
		version := g.versions[run.VersionID]
		if version == nil || explained[run.RunID] {
			continue
		}
		allowed := lateGrace + 2*longestPath(version.Graph, usual[run.DAGID]).Duration()
		if flow.Now().Sub(run.RunAfter) > allowed {
			late = append(late, Place{RunBrief: run, Version: version})
		}
	}
	return late, err
}

func longestPath(graph *flow.Graph, usual map[string]flow.Seconds) (longest flow.Seconds) {
	ends := make([]flow.Seconds, len(graph.Nodes))
	for _, node := range graph.Nodes {
		for _, parent := range node.Parents {
			ends[node.Index] = max(ends[node.Index], ends[parent.Index])
		}
		ends[node.Index] += usual[node.ID]
		longest = max(longest, ends[node.Index])
	}
	return longest
}
