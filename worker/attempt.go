package worker

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store/leasedb"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
)

// Attempt is a claimed attempt, as its runner sees it.
type Attempt struct {
	*flow.Attempt
	lease  *leasedb.Lease
	spec   *flow.Spec
	log    *tasklog.Writer
	outage *service.Outage
	broker broker.Broker

	// returnValue and xcoms are what a runner has found for the worker to store.
	returnValue json.RawMessage
	xcoms       map[string]json.RawMessage

	// stopping ends, with the reason as its cause, once somebody wants the attempt stopped.
	stopping context.Context
	stop     context.CancelCauseFunc
	// abandon ends the context of its run.
	abandon context.CancelCauseFunc
	// holding keeps a heartbeat from taking back an attempt that the worker itself has released.
	holding  sync.Mutex
	released bool
	// lateWrites are those that a runner does not wait for. The result is stored after them.
	lateWrites sync.WaitGroup
}

func leaseLost(err error) bool { return errors.Is(err, leasedb.ErrLost) }

// write outlasts an outage of the database.
func (a *Attempt) write(ctx context.Context, write func() error) error {
	return a.outage.Insist(ctx, leaseLost, write)
}

// record stores where the task will be found. It must succeed before the task may start.
func (a *Attempt) record(ctx context.Context, handle string) error {
	err := a.write(ctx, func() error { return a.lease.Record(ctx, handle) })
	if err == nil {
		a.Handle = handle
	}
	return err
}

// Started stores where a task that is running, or is about to be, will be found.
func (a *Attempt) Started(ctx context.Context, handle string, at time.Time) error {
	defer a.tell()
	return a.write(ctx, func() error { return a.lease.Started(ctx, handle, at) })
}

// tell lets the pages know of a change that the scheduler is not woken for.
func (a *Attempt) tell() { a.broker.Tell(broker.News{Runs: []int64{a.RunID}}) }

// waiting says why the task does not start. It is only a hint, so an outage drops it.
func (a *Attempt) waiting(ctx context.Context, text string) {
	a.log.Notef("Waiting: %s", text)
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_ = a.lease.Waiting(ctx, reasons.WaitStarting.Because(i18n.Verbatim(a.log.Mask(text))))
	a.tell()
}

// release offers the attempt to other workers.
func (a *Attempt) release(ctx context.Context, reason reasons.Reason) error {
	a.holding.Lock()
	a.released = true
	a.holding.Unlock()
	return a.write(ctx, func() error { return a.lease.Release(ctx, reason) })
}

// keep takes back an attempt that was released while its worker was silent.
func (a *Attempt) keep(ctx context.Context, workerID int64) error {
	a.holding.Lock()
	defer a.holding.Unlock()
	if a.released {
		return nil
	}
	return a.lease.Keep(ctx, workerID)
}

func (a *Attempt) stopped() flow.Result {
	return flow.Failure(flow.CauseStopped, flow.BlameFinal, i18n.FromError(context.Cause(a.stopping)))
}

// pythonTimeoutGrace is how much later than a Python task's execution_timeout the worker ends it. The task enforces
// that limit itself, on its own work alone, and importing Airflow and the DAG file comes on top.
const pythonTimeoutGrace = 30 * time.Second

// timeout is how long the worker lets the process or the container run. Zero is no limit.
func (a *Attempt) timeout() time.Duration {
	if a.spec.Timeout == nil {
		return 0
	}
	limit := a.spec.Timeout.Duration()
	enforcesItself := a.spec.Kind == flow.KindPython && a.spec.Context.Callback == nil
	if enforcesItself && limit > 0 {
		return limit + pythonTimeoutGrace
	}
	return limit
}

// shellEnv gives a shell task's own variables, with those by which Airflow tells it where it is.
func (a *Attempt) shellEnv() map[string]string {
	task := &a.spec.Context
	env := map[string]string{
		"AIRFLOW_CTX_DAG_ID": task.DAGID, "AIRFLOW_CTX_TASK_ID": task.TaskID, "AIRFLOW_CTX_DAG_RUN_ID": task.RunID,
		"AIRFLOW_CTX_DAG_OWNER": a.spec.Owner, "AIRFLOW_CTX_TRY_NUMBER": strconv.Itoa(task.TryNumber),
	}
	if task.LogicalDate != nil {
		env["AIRFLOW_CTX_LOGICAL_DATE"] = flow.ISOFormat(*task.LogicalDate)
		env["AIRFLOW_CTX_EXECUTION_DATE"] = env["AIRFLOW_CTX_LOGICAL_DATE"]
	}
	for name, value := range a.spec.Command.Env {
		env[name] = value
	}
	return env
}
