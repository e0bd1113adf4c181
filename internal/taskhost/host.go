package taskhost

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/jsontext"
	"github.com/medusa-scheduler/medusa/internal/mail"
	"github.com/medusa-scheduler/medusa/internal/mask"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/store"
)

// Host is the task API as one attempt sees it.
type Host struct {
	Settings
	attempt *flow.Attempt
	task    *flow.TaskContext
	masker  *mask.Masker
	// Wake, if set, tells the scheduler of a change at once. Otherwise the scheduler finds the change at its next sweep.
	Wake func()

	// keptSecrets counts those of the masker's own secrets that are stored with the attempt.
	keptMu      sync.Mutex
	keptSecrets int
}

// New makes the Host of an attempt. The masker comes from MaskerOf, and the Host adds each secret that it gives the task.
func New(s *store.Store, attempt *flow.Attempt, spec *flow.Spec, masker *mask.Masker) *Host {
	return &Host{Settings: Settings{Store: s}, attempt: attempt, task: &spec.Context, masker: masker, keptSecrets: len(masker.Own())}
}

// SetVariable stores a Variable, with those of the attempt's secrets that it holds.
func (h *Host) SetVariable(ctx context.Context, key, value, description string) error {
	defer h.wake() // DAG files may read it
	if secrets := h.masker.Found(jsontext.Of(value)); len(secrets) > 0 {
		return h.Store.Values.SetVariable(ctx, key, value, description, secrets...)
	}
	return h.Settings.SetVariable(ctx, key, value, description)
}

// DeleteVariable removes a Variable, if it exists.
func (h *Host) DeleteVariable(ctx context.Context, key string) error {
	defer h.wake()
	return h.Settings.DeleteVariable(ctx, key)
}

// PushXCom stores a value under the attempt.
func (h *Host) PushXCom(ctx context.Context, push flow.Push) error {
	push.Secrets = h.masker.Own()
	h.masker.Add(mask.In(push.Key, string(push.Value))...)
	return h.Store.XComs.Push(ctx, h.attempt, push)
}

// DeleteXCom removes a value that the attempt's instance has pushed, if there is one.
func (h *Host) DeleteXCom(ctx context.Context, key string) error {
	return h.Store.XComs.Delete(ctx, h.attempt, key)
}

// DescribeAttempt stores what the task tells about its attempt, for people to see.
func (h *Host) DescribeAttempt(ctx context.Context, description flow.Description) error {
	return h.Store.Attempts.Describe(ctx, h.attempt.ID, h.Present(description))
}

// TriggerRun makes a run of any DAG.
func (h *Host) TriggerRun(ctx context.Context, launch flow.Launch) (flow.Launched, error) {
	conf, err := h.GuardConf(ctx, launch.Conf)
	if err != nil {
		return flow.Launched{}, err
	}
	launch.Conf = conf
	defer h.wake()
	return ops.New(h.Store).Launch(ctx, h.attempt.ID, launch, h.task.Name())
}

// AssetEvents gives an asset's events, or those that made the attempt's run.
func (h *Host) AssetEvents(ctx context.Context, query flow.AssetEventQuery) ([]flow.AssetEvent, error) {
	events, err := h.Store.Assets.Events(ctx, query, h.attempt.RunID)
	for i := range events {
		events[i].Extra = h.reveal(events[i].Extra)
	}
	return events, err
}

// SendMail refuses a mail that could never be sent, so that its task fails and says why.
func (h *Host) SendMail(ctx context.Context, message flow.Mail) error {
	if _, err := mail.Prepare(ctx, h.Connection, message); err != nil {
		return err
	}
	message.Subject = h.masker.Text(message.Subject)
	message.HTML = h.masker.Text(message.HTML)
	return h.Store.Outbox.SendMail(ctx, h.attempt.ID, message)
}

func (h *Host) wake() {
	if h.Wake != nil {
		h.Wake()
	}
}

// Report stores what the task says of itself.
func (h *Host) Report(ctx context.Context, report flow.Report) error {
	report.Description = h.Present(report.Description)
	if report.State == flow.Deferred {
		if err := h.putDeferral(ctx, report.Deferring); err != nil {
			return err
		}
	}
	report.Message = h.masker.Text(report.Message)
	report.MapLabel = h.masker.Text(report.MapLabel)
	for i, update := range report.Assets {
		extra, err := h.Store.Secrets.Guard(ctx, "", update.Extra, h.masker.Own())
		if err != nil {
			return err
		}
		report.Assets[i].Extra = extra
	}
	return h.Store.Attempts.PutReport(ctx, h.attempt.ID, report)
}

// PullXComs gives the matches, the latest pushed first.
func (h *Host) PullXComs(ctx context.Context, query flow.XComQuery) ([]flow.XCom, error) {
	xcoms, err := h.pull(ctx, query)
	for i := range xcoms {
		if string(xcoms[i].Value) == flow.LineTooLong {
			return nil, flow.Invalidf("the last line of task %q was too long to keep as an XCom; write it to a file and print that file's address",
				xcoms[i].TaskID)
		}
		xcoms[i].Value = h.reveal(xcoms[i].Value)
		if item := xcoms[i].Item; item != nil {
			h.masker.Add(item.Secrets...)
		}
	}
	return xcoms, err
}

func (h *Host) pull(ctx context.Context, query flow.XComQuery) ([]flow.XCom, error) {
	dagID := cmp.Or(query.DAGID, h.task.DAGID)
	runID := cmp.Or(query.RunID, h.task.RunID)
	if dagID == h.task.DAGID && runID == h.task.RunID && !query.IncludePriorDates {
		return h.pullOwn(ctx, query)
	}
	dag, err := h.Store.DAGs.Get(ctx, dagID)
	if err != nil {
		return nil, unlessMissing(err)
	}
	run, err := h.Store.Runs.Get(ctx, dag, runID)
	if !query.IncludePriorDates {
		if err != nil {
			return nil, unlessMissing(err)
		}
		return h.Store.XComs.Pull(ctx, run.ID, query)
	}
	if errors.Is(err, flow.ErrNotFound) {
		// The other DAG has no run of this name, so the attempt's own date is used.
		run = &flow.Run{DAGID: dag.ID, LogicalDate: h.task.LogicalDate, RunAfter: h.task.RunAfter}
	} else if err != nil {
		return nil, err
	}
	return h.pullUpTo(ctx, run, query)
}

// pullOwn lets a partial backfill or an ad-hoc run read what the tasks that it leaves out once pushed.
func (h *Host) pullOwn(ctx context.Context, query flow.XComQuery) ([]flow.XCom, error) {
	if h.nthIsMapIndex(query) {
		// Counting up to the nth value would cost each instance as much as the task has instances.
		query.MapIndexes = []int{*query.Nth}
		query.Nth = nil
	}
	all, err := h.Store.XComs.Pull(ctx, h.attempt.RunID, query)
	if err != nil || !h.task.Isolated {
		return all, err
	}
	for _, taskID := range query.TaskIDs {
		runID, err := h.Store.XComs.SourceRun(ctx, h.attempt.RunID, taskID)
		if err != nil {
			return nil, err
		}
		if runID == h.attempt.RunID {
			continue
		}
		query.TaskIDs = []string{taskID}
		found, err := h.Store.XComs.Pull(ctx, runID, query)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// nthIsMapIndex says whether a query asks for the nth return value of a task whose every instance has returned one.
func (h *Host) nthIsMapIndex(query flow.XComQuery) bool {
	if query.Nth == nil || query.Key != flow.ReturnValueKey {
		return false
	}
	return len(query.TaskIDs) == 1 && len(query.MapIndexes) == 0 && slices.Contains(h.task.GaplessSources, query.TaskIDs[0])
}

// pullUpTo gives each task's values from the latest run that has any, among the given run and those before it.
func (h *Host) pullUpTo(ctx context.Context, run *flow.Run, query flow.XComQuery) ([]flow.XCom, error) {
	searches := [][]string{nil} // A query that names no task is one search of all tasks.
	if len(query.TaskIDs) > 0 {
		searches = nil
		for _, taskID := range query.TaskIDs {
			searches = append(searches, []string{taskID})
		}
	}
	var all []flow.XCom
	for _, taskIDs := range searches {
		runID, err := h.Store.XComs.LatestRunWith(ctx, run, cmp.Or(taskIDs...), query.Key)
		if err != nil {
			return nil, err
		}
		query.TaskIDs = taskIDs
		found, err := h.Store.XComs.Pull(ctx, runID, query)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// PreviousSuccess gives the latest successful run before the attempt's, or nil.
func (h *Host) PreviousSuccess(ctx context.Context) (*flow.PastRun, error) {
	dag, err := h.Store.DAGs.Get(ctx, h.task.DAGID)
	if err != nil {
		return nil, err
	}
	own, err := h.Store.Runs.Get(ctx, dag, h.task.RunID)
	if err != nil {
		return nil, err
	}
	run, err := h.Store.Runs.PreviousSuccess(ctx, own)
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
