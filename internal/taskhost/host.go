package taskhost

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
)

// Host is the task API as one attempt sees it.
type Host struct {
	Settings
	attempt *flow.Attempt
	task    *flow.TaskContext
}

// New makes the Host of an attempt.
func New(s *store.Store, attempt *flow.Attempt, task *flow.TaskContext) *Host {
	return &Host{Settings{s}, attempt, task}
}

// SetVariable stores a Variable.
func (h *Host) SetVariable(ctx context.Context, key, value, description string) error {
	return h.Store.SetVariable(ctx, key, value, description)
}

// DeleteVariable removes a Variable, if it exists.
func (h *Host) DeleteVariable(ctx context.Context, key string) error {
	return unlessMissing(h.Store.DeleteVariable(ctx, key))
}

// PushXCom stores a value under the attempt.
func (h *Host) PushXCom(ctx context.Context, key string, value json.RawMessage) error {
	return h.Store.PushXCom(ctx, h.attempt.ID, key, value)
}

// Report stores what the task says of itself.
func (h *Host) Report(ctx context.Context, report flow.Report) error {
	if report.State != flow.Success && report.State != flow.Skipped && report.State != flow.Failed {
		return flow.Invalidf("a task can report success, skipped or failed, not %q", report.State)
	}
	return h.Store.PutReport(ctx, h.attempt.ID, report)
}

// PullXComs gives the matches, the latest pushed first.
func (h *Host) PullXComs(ctx context.Context, query flow.XComQuery) ([]flow.XCom, error) {
	dagID, runID := cmp.Or(query.DAGID, h.task.DAGID), cmp.Or(query.RunID, h.task.RunID)
	if dagID == h.task.DAGID && runID == h.task.RunID && !query.IncludePriorDates {
		return h.Store.XComs(ctx, h.attempt.RunID, query.TaskIDs, query.Key)
	}
	dag, err := h.Store.DAG(ctx, dagID)
	if err != nil {
		return nil, unlessMissing(err)
	}
	run, err := h.Store.Run(ctx, dag, runID)
	if !query.IncludePriorDates {
		if err != nil {
			return nil, unlessMissing(err)
		}
		return h.Store.XComs(ctx, run.ID, query.TaskIDs, query.Key)
	}
	if errors.Is(err, flow.ErrNotFound) { // another DAG, with no run of this name: go by our own date
		run = &flow.Run{DAGID: dag.ID, LogicalDate: h.task.LogicalDate, RunAfter: h.task.RunAfter}
	} else if err != nil {
		return nil, err
	}
	return h.pullUpTo(ctx, run, query)
}

func (h *Host) pullUpTo(ctx context.Context, run *flow.Run, query flow.XComQuery) ([]flow.XCom, error) {
	searches := [][]string{nil}
	if len(query.TaskIDs) > 0 {
		searches = nil
		for _, taskID := range query.TaskIDs {
			searches = append(searches, []string{taskID})
		}
	}
	var all []flow.XCom
	for _, taskIDs := range searches {
		runID, err := h.Store.LatestRunWithXCom(ctx, run, cmp.Or(taskIDs...), query.Key)
		if err != nil {
			return nil, err
		}
		found, err := h.Store.XComs(ctx, runID, taskIDs, query.Key)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// PreviousSuccess gives the latest successful run before the attempt's, or nil.
func (h *Host) PreviousSuccess(ctx context.Context) (*flow.PastRun, error) {
	dag, err := h.Store.DAG(ctx, h.task.DAGID)
	if err != nil {
		return nil, err
	}
	own, err := h.Store.Run(ctx, dag, h.task.RunID)
	if err != nil {
		return nil, err
	}
	run, err := h.Store.PreviousSuccess(ctx, own)
	if run == nil {
		return nil, err
	}
	return &flow.PastRun{
		LogicalDate: run.LogicalDate, IntervalStart: run.IntervalStart, IntervalEnd: run.IntervalEnd,
		StartedAt: run.StartedAt, EndedAt: run.EndedAt,
	}, nil
}

func unlessMissing(err error) error {
	if errors.Is(err, flow.ErrNotFound) {
		return nil
	}
	return err
}
