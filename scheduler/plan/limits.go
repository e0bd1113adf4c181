package plan

import (
	"math"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

const unlimited = math.MaxInt

// limit is one kind of cap on the attempts that run at once.
type limit struct {
	// share says which of this kind's caps an attempt counts against, and by how much.
	share func(a *attempt) (subject, int)
	// capacity gives the size of the cap that an instance is under.
	capacity func(w *World, i *instance) int
	reason   func(i *instance, capacity int) flow.Reason
}

// subject is the DAG, run, task, pool or queue that a cap is on.
type subject struct {
	id, backfillID int64
	name           string
}

// capKey names one cap.
type capKey struct {
	limit   *limit
	subject subject
}

func orUnlimited(capacity *int) int {
	if capacity == nil {
		return unlimited
	}
	return *capacity
}

var taskInRunLimit = &limit{
	share:    func(a *attempt) (subject, int) { return subject{id: a.instance.run.ID, name: a.instance.TaskID}, 1 },
	capacity: func(_ *World, i *instance) int { return orUnlimited(i.node.MaxActivePerRun) },
	reason: func(_ *instance, capacity int) flow.Reason {
		return flow.Reasonf(flow.WaitTaskLimit, "the task is at its limit of %d active instances in this run (max_active_tis_per_dagrun)", capacity)
	},
}

var taskInDAGLimit = &limit{
	share:    func(a *attempt) (subject, int) { return subject{id: a.instance.run.DAGID, name: a.instance.TaskID}, 1 },
	capacity: func(_ *World, i *instance) int { return orUnlimited(i.node.MaxActivePerDAG) },
	reason: func(_ *instance, capacity int) flow.Reason {
		return flow.Reasonf(flow.WaitTaskLimit, "the task is at its limit of %d active instances (max_active_tis_per_dag)", capacity)
	},
}

// max_active_tasks counts each run by itself in Airflow 3, and all of a DAG's runs together in Airflow 2.
func maxActiveTasksIn(airflowVersion int) func(*World, *instance) int {
	return func(_ *World, i *instance) int {
		if definition := i.run.dag.definition(); definition.AirflowVersion == airflowVersion {
			return definition.MaxActiveTasks
		}
		return unlimited
	}
}

var tasksInRunLimit = &limit{
	share:    func(a *attempt) (subject, int) { return subject{id: a.instance.run.ID}, 1 },
	capacity: maxActiveTasksIn(3),
	reason: func(_ *instance, capacity int) flow.Reason {
		return flow.Reasonf(flow.WaitTaskLimit, "the run is at its limit of %d active tasks (max_active_tasks)", capacity)
	},
}

var tasksInDAGLimit = &limit{
	// A backfill has the limit to itself.
	share: func(a *attempt) (subject, int) {
		return subject{id: a.instance.run.DAGID, backfillID: a.instance.run.BackfillID}, 1
	},
	capacity: maxActiveTasksIn(2),
	reason: func(_ *instance, capacity int) flow.Reason {
		return flow.Reasonf(flow.WaitTaskLimit, "the DAG is at its limit of %d active tasks (max_active_tasks)", capacity)
	},
}

// missingPool is the capacity of a pool that does not exist.
const missingPool = -1

var poolLimit = &limit{
	share: func(a *attempt) (subject, int) { return subject{name: a.pool}, a.poolSlots },
	capacity: func(w *World, i *instance) int {
		if slots, exists := w.pools[i.node.Pool]; exists {
			return slots
		}
		return missingPool
	},
	reason: func(i *instance, capacity int) flow.Reason {
		switch pool := i.node.Pool; {
		case capacity == missingPool:
			return flow.Reasonf(flow.WaitPool, "there is no pool %q; make it with `medusa pools set`", pool)
		case capacity < i.node.PoolSlots:
			return flow.Reasonf(flow.WaitPool, "it needs %d of the slots of pool %q, which has %d", i.node.PoolSlots, pool, capacity)
		default:
			return flow.Reasonf(flow.WaitPool, "pool %q is full (%d slots)", pool, capacity)
		}
	},
}

// queueLimit keeps instances back until a worker has a slot for them. A broker's queue is first in, first
// out, so priorities would count for nothing there; and a queue without workers would tie up pool slots.
var queueLimit = &limit{
	share:    func(a *attempt) (subject, int) { return subject{name: a.queue}, 1 },
	capacity: func(w *World, i *instance) int { return w.queueSlots[i.node.Queue] + w.anyQueueSlots },
	reason: func(i *instance, capacity int) flow.Reason {
		if capacity == 0 {
			return flow.Reasonf(flow.WaitNoWorker, "no worker serves the queue %q; start one with `medusa worker --queue`", i.node.Queue)
		}
		return flow.Reasonf(flow.WaitWorkersBusy, "all %d slots of the workers on queue %q are in use", capacity, i.node.Queue)
	},
}

// sensorLimit leaves half of a queue's slots to the tasks that sensors may be waiting for.
var sensorLimit = &limit{
	share:    queueLimit.share,
	capacity: func(w *World, i *instance) int { return max(1, queueLimit.capacity(w, i)/2) },
	reason: func(i *instance, capacity int) flow.Reason {
		return flow.Reasonf(flow.WaitSensorLimit, "sensors are using their share of %d slots on queue %q", capacity, i.node.Queue)
	},
}

// PutCapacity replaces the pools and the workers.
func (w *World) PutCapacity(pools []flow.Pool, workers []flow.Worker) {
	w.pools = map[string]int{}
	w.queueSlots = map[string]int{}
	w.anyQueueSlots = 0
	for _, pool := range pools {
		w.pools[pool.Name] = pool.Slots
		if pool.Slots < 0 {
			w.pools[pool.Name] = unlimited
		}
	}
	for _, worker := range workers {
		if len(worker.Queues) == 0 {
			w.anyQueueSlots += worker.Slots
		}
		for _, name := range worker.Queues {
			w.queueSlots[name] += worker.Slots
		}
	}
	for _, l := range w.lanes {
		w.offer(l)
	}
}
