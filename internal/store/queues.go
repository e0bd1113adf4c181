package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// PutBacklogs replaces those of every queue.
func (t *Term) PutBacklogs(ctx context.Context, backlogs map[string]flow.Backlog) error {
	return t.lead(ctx, func(tx *gorm.DB) error {
		if err := tx.Exec("DELETE FROM backlogs").Error; err != nil {
			return err
		}
		return inBatches(slices.Collect(maps.Values(backlogs)), func(batch []flow.Backlog) error { return tx.Create(batch).Error })
	})
}

// QueueLoad is the work and the workers of one queue. A worker that serves several counts in each.
type QueueLoad struct {
	// Waiting counts the instances that lack only a slot, and the attempts that no worker holds. The oldest has waited since Since.
	Waiting int
	Since   time.Time
	// Running counts the attempts that workers hold.
	Running        int
	Workers, Slots int
}

// Demand is how many slots the queue could use now.
func (q QueueLoad) Demand() int { return q.Waiting + q.Running }

func (q *QueueLoad) wait(count int, since time.Time) {
	if q.Waiting == 0 || since.Before(q.Since) {
		q.Since = since
	}
	q.Waiting += count
}

// QueueLoads gives the default queue, and each that has work or a worker.
func (s *Store) QueueLoads(ctx context.Context) (map[string]QueueLoad, error) {
	backlogs, err := selectAll[flow.Backlog](s.read(ctx), "SELECT * FROM backlogs")
	if err != nil {
		return nil, err
	}
	// One that is being prepared and holds no pool slot is a wait, which no worker takes.
	attempts, err := selectAll[flow.Attempt](s.read(ctx), `SELECT queue, worker_id, queued_at FROM attempts
		WHERE state IN ('preparing', 'queued', 'claimed', 'running') AND (state <> 'preparing' OR pool_slots > 0)`)
	if err != nil {
		return nil, err
	}
	workers, err := s.Workers(ctx)
	loads := map[string]QueueLoad{flow.DefaultQueue: {}}
	for _, backlog := range backlogs {
		loads[backlog.Queue] = QueueLoad{Waiting: backlog.Instances, Since: backlog.Since}
	}
	for _, attempt := range attempts {
		load := loads[attempt.Queue]
		if attempt.WorkerID == 0 {
			load.wait(1, attempt.QueuedAt)
		} else {
			load.Running++
		}
		loads[attempt.Queue] = load
	}
	addWorkers(loads, workers)
	return loads, err
}

func addWorkers(loads map[string]QueueLoad, workers []flow.Worker) {
	add := func(queues []string, slots int) {
		for _, queue := range queues {
			load := loads[queue]
			load.Workers = load.Workers + 1
			load.Slots = load.Slots + slots
			loads[queue] = load
		}
	}
	for _, worker := range workers {
		add(worker.Queues, worker.Slots)
	}
	for _, worker := range workers {
		if len(worker.Queues) == 0 {
			add(slices.Collect(maps.Keys(loads)), worker.Slots)
		}
	}
}
