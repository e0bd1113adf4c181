package scheduler

import (
	"maps"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/inboxdb"
)

// publishNews lets the pages know what a step has changed, and what the inbox said that others had changed.
func (p *planner) publishNews(transitions *flow.Transitions, changes []inboxdb.Change, newRunIDs []int64) {
	news := broker.News{
		DAGs: slices.Collect(maps.Keys(transitions.Cursors)),
		Runs: slices.AppendSeq(slices.Clip(newRunIDs), maps.Keys(transitions.Revisions)),
	}
	for _, change := range changes {
		switch change.Kind {
		case inboxdb.ChangedDAG:
			news.DAGs = append(news.DAGs, change.SubjectID)
		case inboxdb.ChangedRun:
			news.Runs = append(news.Runs, change.SubjectID)
		case inboxdb.ChangedAttempt:
			// The step's own transitions name the attempt's run.
		default:
			p.Broker.Tell(broker.News{}) // Empty news is about the whole site.
		}
	}
	if !news.Empty() {
		p.Broker.Tell(news)
	}
}
