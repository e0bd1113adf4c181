package metrics

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/censusdb"
)

var (
	leaderTerm = describe("medusa_leader_term", "The number of the leader's term, which rises with each change of leader.")
	liveCommit = describe("medusa_live_commit_info", "Always 1, with the live commit, which is empty for a folder that is not from git.", "commit")
	liveSince  = describe("medusa_live_since_timestamp_seconds", "When the live content of the DAG folder was deployed.")
	rolledBack = describe("medusa_rolled_back", "1 while a rollback keeps merges from going live.")
	loadErrors = describe("medusa_load_errors", "The DAG files that do not load. A folder that is refused whole counts as one.")
	dags       = describe("medusa_dags", "The DAGs that the folder defines, active or paused.", "state")
	runs       = describe("medusa_runs", "The unfinished runs, queued or running.", "state")

	queueWaiting = describe("medusa_queue_waiting", "The instances and attempts that wait only for a worker or its slot.", "queue")
	queueAge     = describe("medusa_queue_oldest_wait_seconds", "How long the oldest of those has waited.", "queue")
	queueWorkers = describe("medusa_queue_workers", "The workers that serve a queue.", "queue")
	queueSlots   = describe("medusa_queue_slots", "The slots of those workers.", "queue")
	queueUsed    = describe("medusa_queue_slots_used", "The attempts of a queue that workers hold.", "queue")
	poolSlots    = describe("medusa_pool_slots", "The size of a pool, which is +Inf for one with no limit.", "pool")
	poolUsed     = describe("medusa_pool_slots_used", "The slots of a pool that attempts hold.", "pool")

	outboxPending = describe("medusa_outbox_pending", "The side effects that have yet to happen.", "kind")
	outboxAge     = describe("medusa_outbox_oldest_wait_seconds", "How long the oldest of those has waited.", "kind")
)

// AddLeader adds whether this scheduler leads and, while it does, the state of the whole installation.
func (p *Process) AddLeader(s *store.Store, counts *Scheduler, leading func() bool) {
	p.gauge("medusa_leader", "1 while this scheduler leads and its planning loop turns.", func() float64 { return oneIf(leading()) })
	p.addStored(func(ctx context.Context, out scrape) error {
		if !leading() {
			return nil
		}
		if err := out.deployment(ctx, s); err != nil {
			return err
		}
		if err := out.queues(ctx, s, counts); err != nil {
			return err
		}
		return out.census(ctx, s)
	})
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func secondsSince(start time.Time) float64 {
	if start.IsZero() {
		return 0
	}
	return max(0, flow.Now().Sub(start).Seconds())
}

func (s scrape) deployment(ctx context.Context, db *store.Store) error {
	leadership, err := db.Terms.Leadership(ctx)
	if err != nil {
		return err
	}
	s.set(leaderTerm, float64(leadership.Term))
	rollback, err := db.Deploys.CurrentRollback(ctx)
	if err != nil {
		return err
	}
	s.set(rolledBack, oneIf(rollback != nil))
	live, err := db.Deploys.Live(ctx)
	if live != nil {
		s.set(liveCommit, 1, live.CommitHash)
		s.set(liveSince, float64(live.CreatedAt.Unix()))
	}
	return err
}

func (s scrape) queues(ctx context.Context, db *store.Store, counts *Scheduler) error {
	loads, err := db.Workers.QueueLoads(ctx)
	if err != nil {
		return err
	}
	for queue, load := range loads {
		counts.expect(queue)
		s.set(queueWaiting, float64(load.Waiting), queue)
		s.set(queueAge, secondsSince(load.Since), queue)
		s.set(queueWorkers, float64(load.Workers), queue)
		s.set(queueSlots, float64(load.Slots), queue)
		s.set(queueUsed, float64(load.Running), queue)
	}
	return nil
}

func (s scrape) census(ctx context.Context, db *store.Store) error {
	census, err := db.Census.Take(ctx)
	if err != nil {
		return err
	}
	s.set(loadErrors, float64(find(census.Problems, "error").Total))
	s.tallies(dags, census.DAGs, "active", "paused")
	s.tallies(runs, census.Runs, string(flow.Queued), string(flow.Running))
	for _, kind := range effectKinds {
		s.tallies(outboxPending, census.Effects, string(kind))
		s.set(outboxAge, secondsSince(find(census.Effects, string(kind)).CreatedAt), string(kind))
	}
	pools, err := db.Pools.All(ctx)
	for _, pool := range pools {
		size := float64(pool.Slots)
		if pool.Slots < 0 {
			size = math.Inf(1)
		}
		s.set(poolSlots, size, pool.Name)
		s.tallies(poolUsed, census.PoolSlots, pool.Name)
	}
	return err
}

func (s scrape) tallies(gauge *prometheus.Desc, tallies []censusdb.Tally, names ...string) {
	for _, name := range names {
		s.set(gauge, float64(find(tallies, name).Total), name)
	}
}

func find(tallies []censusdb.Tally, name string) censusdb.Tally {
	if at := slices.IndexFunc(tallies, func(tally censusdb.Tally) bool { return tally.Name == name }); at >= 0 {
		return tallies[at]
	}
	return censusdb.Tally{}
}
