package scheduler

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
)

// renderer turns the templates of admitted attempts into finished specs, off the planning loop.
type renderer struct {
	*Config
	term    *store.Term
	slots   chan struct{}
	busy    sync.Map
	workers sync.WaitGroup
	outage  service.Outage
}

func newRenderer(config *Config, term *store.Term) *renderer {
	return &renderer{
		Config: config, term: term, slots: make(chan struct{}, 2*runtime.GOMAXPROCS(0)+4),
		outage: service.Outage{Logger: config.Logger, Job: "render templates"},
	}
}

// prepare starts on an attempt, unless it already has. After a fault that is not the DAG's, the attempt is
// left for the sweep to bring back.
func (r *renderer) prepare(ctx context.Context, attemptID int64) {
	if _, busy := r.busy.LoadOrStore(attemptID, true); busy {
		return
	}
	r.workers.Go(func() {
		defer r.busy.Delete(attemptID)
		select {
		case r.slots <- struct{}{}:
			r.outage.Note(ctx, r.render(ctx, attemptID))
			<-r.slots
		case <-ctx.Done():
		}
	})
}

func (r *renderer) wait() { r.workers.Wait() }

func (r *renderer) render(ctx context.Context, attemptID int64) error {
	attempt, spec, err := r.term.AttemptSpec(ctx, attemptID)
	if errors.Is(err, store.ErrUnreadable) {
		return r.fail(ctx, attemptID, flow.CauseCouldNotStart, err.Error(), "")
	}
	if err != nil || attempt.State != flow.AttemptPreparing {
		return err
	}
	code, err := r.Code.Acquire(ctx, attempt.DeployID)
	if err != nil {
		return err
	}
	defer code.Release()
	rendered, err := r.Interpreter.Render(ctx, python.TaskRequest{
		Folder: code.Path, Context: spec.Context, Host: taskhost.New(r.Store, attempt, &spec.Context), Limits: r.RenderLimits,
	})
	if fault, ok := errors.AsType[*python.UserError](err); ok {
		return r.fail(ctx, attemptID, flow.CauseTemplate, tasklog.Mask(fault.Message, spec.Secrets), tasklog.Mask(fault.Traceback, spec.Secrets))
	} else if err != nil {
		return err
	}
	if rendered.Command == nil {
		return r.fail(ctx, attemptID, flow.CauseTemplate, "loading the file again made this a task of another kind", "")
	}
	spec.Command, spec.Secrets = rendered.Command, slices.Concat(spec.Secrets, rendered.Secrets)
	spec.Context.Conf, spec.Context.LoadVariables = nil, nil // the worker has no use for them
	if err := r.term.Prepared(ctx, attemptID, spec); err != nil {
		return err
	}
	r.Broker.Publish(attempt.Queue, attemptID)
	return nil
}

func (r *renderer) fail(ctx context.Context, attemptID int64, cause flow.Cause, message, traceback string) error {
	result := flow.Failure(cause, flow.BlameTask, message)
	result.LastLines = traceback
	log := fmt.Appendf(nil, "%s\n[medusa] Failed before it started: %s\n", traceback, message)
	if err := r.term.FailPreparing(ctx, attemptID, result, log); err != nil {
		return err
	}
	r.Broker.Wake(broker.Schedulers)
	return nil
}
