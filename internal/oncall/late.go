package oncall

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/troubledb"
)

// LateRuns gives the runs that a Survey would call late, and those that a failure explains too.
func LateRuns(ctx context.Context, s *store.Store) ([]Place, error) {
	overdue, err := s.Troubles.OverdueRuns(ctx, flow.Now().Add(-lateGrace), maxOverdueRuns)
	if len(overdue) == 0 {
		return nil, err
	}
	v := &surveyor{}
	if err := v.read(ctx, s, nil, overdue); err != nil {
		return nil, err
	}
	return v.late(ctx, s, overdue, nil)
}

func (v *surveyor) late(ctx context.Context, s *store.Store, overdue []troubledb.RunBrief, incidents []*Incident) (late []Place, err error) {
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
		version := v.versions[run.VersionID]
		if version != nil && !explained[run.RunID] && flow.Now().Sub(run.RunAfter) > lateGrace+2*longestPath(version.Graph, usual[run.DAGID]).Duration() {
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
