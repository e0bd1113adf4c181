package scheduler

import (
	"maps"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/inboxdb"
)

// tell lets the pages know what a step, or whoever woke it, has changed.
func (p *planner) tell(transitions *flow.Transitions, changes []inboxdb.Change, newRunIDs []int64) {
	news := broker.News{DAGs: slices.Collect(maps.Keys(transitions.Cursors)), Runs: slices.AppendSeq(slices.Clip(newRunIDs), maps.Keys(transitions.Revisions))}
	for _, change := range changes {
		switch change.Kind {
		case inboxdb.ChangedDAG:
			news.DAGs = append(news.DAGs, change.SubjectID)
		case inboxdb.ChangedRun:
			news.Runs = append(news.Runs, change.SubjectID)
		case inboxdb.ChangedAttempt:
		default:
			p.Broker.Tell(broker.News{})
		}
	}
	if !news.Empty() {
		p.Broker.Tell(news)
	}
}
