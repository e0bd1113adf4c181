package worker

import (
	"context"
	"errors"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
)

// Runner carries attempts out, as Kubernetes Jobs or as local processes.
type Runner interface {
	// Name is what --runner calls it.
	Name() string
	// Run starts the attempt, or takes over what an earlier worker started, and returns once none of it runs
	// any more. An Outcome of Success stands for exit status 0; the worker makes the rest of that.
	//
	// If ctx ends, a runner whose tasks outlive it returns an error and leaves the task be. Any other ends
	// the task first.
	Run(ctx context.Context, attempt *Attempt) (flow.Result, error)
	// Remove clears away what is left of an attempt whose result is stored.
	Remove(ctx context.Context, attempt *Attempt)
	// Sweep clears away what workers that died have left. over says which of some attempts have a result.
	Sweep(ctx context.Context, over func(attemptIDs []int64) (map[int64]bool, error)) error
	// TasksOutliveWorker says whether another worker can rejoin a running task.
	TasksOutliveWorker() bool
}

// declined is the error of a runner that can neither rejoin an attempt nor prove it gone.
type declined struct{ reason string }

func (d *declined) Error() string { return d.reason }

// errShuttingDown is the cause with which a stopping worker ends its attempts' contexts.
var errShuttingDown = errors.New("its worker was shut down")

func couldNotStart(blame flow.Blame, err error) flow.Result {
	return flow.Failure(flow.CauseCouldNotStart, blame, i18n.FromError(err))
}
