package store

import (
	"context"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// LeaderSilence is how old the leader's heartbeat may be before people are told that no scheduler runs.
const LeaderSilence = 30 * time.Second

// Alive reports whether a scheduler has written lately.
func (l *Leadership) Alive() bool {
	return l.HeartbeatAt != nil && flow.Now().Sub(*l.HeartbeatAt) < LeaderSilence
}

// PoolUse counts the slots that a pool's tasks hold or wait for.
type PoolUse struct {
	Running, Queued, Scheduled int
}

// PoolUses gives the use of each pool that has any, by name.
func (s *Store) PoolUses(ctx context.Context) (map[string]PoolUse, error) {
	held, err := selectAll[flow.Attempt](s.read(ctx), `SELECT pool, state, SUM(pool_slots) AS pool_slots FROM attempts
		WHERE state IN ('preparing', 'queued', 'claimed', 'running') GROUP BY pool, state`)
	if err != nil {
		return nil, err
	}
	uses := map[string]PoolUse{}
	for _, sum := range held {
		use := uses[sum.Pool]
		if sum.State == flow.AttemptRunning {
			use.Running += sum.PoolSlots
		} else {
			use.Queued += sum.PoolSlots
		}
		uses[sum.Pool] = use
	}
	return uses, s.addScheduled(ctx, uses)
}

// addScheduled asks the definitions for the pools, which an instance without an attempt does not record.
func (s *Store) addScheduled(ctx context.Context, uses map[string]PoolUse) error {
	type line struct {
		VersionID int64
		TaskID    string
		Waiting   int
	}
	lines, err := selectAll[line](s.read(ctx), `SELECT r.version_id, i.task_id, COUNT(*) AS waiting FROM runs r JOIN instances i ON i.run_id = r.id
		WHERE r.state = 'running' AND i.state = 'scheduled' GROUP BY r.version_id, i.task_id`)
	if err != nil {
		return err
	}
	for _, line := range lines {
		version, err := s.Version(ctx, line.VersionID)
		if err != nil {
			return err
		}
		if task := version.Graph.Node(line.TaskID); task != nil {
			use := uses[task.Pool]
			use.Scheduled += line.Waiting * task.PoolSlots
			uses[task.Pool] = use
		}
	}
	return nil
}
