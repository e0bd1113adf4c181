package lookup

import (
	"context"
	"sync/atomic"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/snapshotdb"
)

// LiveDAGs reads the latest definition of every DAG.
type LiveDAGs struct {
	Snapshots *snapshotdb.Store
	// last keeps the definitions in memory, so that the store need not decode them again for the next call.
	last atomic.Pointer[map[string]*flow.DAGSnapshot]
}

// All gives the DAGs by their ids.
func (l *LiveDAGs) All(ctx context.Context) (map[string]*flow.DAGSnapshot, error) {
	all, err := l.Snapshots.LiveDAGs(ctx)
	l.last.Store(&all)
	return all, err
}
