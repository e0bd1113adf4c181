package ui

import (
	"context"
	"net/url"
	"strconv"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/web/internal/attempts"
)

// maxNamedTasks is how many tasks a panel links to.
const maxNamedTasks = 20

// Legend lists the states in the order in which a task passes through them.
func (*grid) Legend() []flow.State { return stateOrder }

var stateOrder = []flow.State{
	flow.None, flow.Scheduled, flow.Queued, flow.Running, flow.UpForRetry, flow.Success, flow.Skipped, flow.Failed, flow.UpstreamFailed, flow.Removed,
}

// setting is what a panel takes from the page around it.
type setting struct {
	Zone zone
	// Page is the grid's, which stays when the panel closes.
	Page int
}

type runPanel struct {
	*store.ListedRun
	setting
	Counts []stateCount
	// Notable are the tasks that failed or are under way.
	Notable []taskLink
}

type stateCount struct {
	State flow.State
	Count int
}

type taskLink struct {
	RunName, TaskID string
	State           flow.State
	Detail          string
}

func (u *UI) runPanel(ctx context.Context, run *store.ListedRun, around setting) (*runPanel, error) {
	states, err := u.Store.TaskStates(ctx, []int64{run.ID})
	if err != nil {
		return nil, err
	}
	panel, counts := &runPanel{ListedRun: run, setting: around}, map[flow.State]int{}
	for _, state := range states[run.ID] {
		counts[state]++
	}
	for _, state := range stateOrder {
		if counts[state] > 0 {
			panel.Counts = append(panel.Counts, stateCount{state, counts[state]})
		}
	}
	notable, _, err := u.Store.ListInstances(ctx, store.InstanceFilter{
		Runs:   store.RunFilter{DAGID: run.DAGID, Name: run.Name},
		States: []flow.State{flow.Failed, flow.UpForRetry, flow.Running, flow.Queued, flow.Scheduled},
	}, store.Page{Limit: maxNamedTasks, OrderBy: []string{"state"}})
	if err != nil {
		return nil, err
	}
	for _, instance := range notable {
		link := taskLink{run.Name, instance.TaskID, instance.State, instance.Reason().Text}
		if link.Detail == "" && instance.State == flow.Failed && instance.Attempt != nil {
			attempt, err := u.Store.Attempt(ctx, instance.AttemptID)
			if err != nil {
				return nil, err
			}
			link.Detail = attempt.Message
		}
		panel.Notable = append(panel.Notable, link)
	}
	return panel, nil
}

type taskPanel struct {
	*store.ListedInstance
	setting
	History []flow.Attempt
	// Shown is the attempt that the URL picks, or else the latest. Past says that it no longer counts.
	Shown *flow.Attempt
	Past  bool
	// Blockers are the parents that the task waits for, or that ended it.
	Blockers []taskLink
}

func (u *UI) taskPanel(ctx context.Context, run *store.ListedRun, around setting, taskID, attemptID string) (*taskPanel, error) {
	instance, err := u.Store.ListedInstance(ctx, run, taskID, flow.Unmapped)
	if err != nil {
		return nil, err
	}
	panel := &taskPanel{ListedInstance: instance, setting: around}
	if panel.History, err = u.Store.AttemptsOf(ctx, instance.ID); err != nil {
		return nil, err
	}
	panel.Shown = attempts.Last(panel.History, func(a *flow.Attempt) bool { return strconv.FormatInt(a.ID, 10) == attemptID })
	if panel.Shown == nil && len(panel.History) > 0 {
		panel.Shown = &panel.History[len(panel.History)-1]
	}
	panel.Past = panel.Shown != nil && panel.Shown.ID != instance.AttemptID
	if code := instance.Reason().Code; instance.Task != nil && (code == flow.WaitUpstream || code == flow.EndTriggerRule) {
		if panel.Blockers, err = u.blockers(ctx, instance); err != nil {
			return nil, err
		}
	}
	return panel, nil
}

func (u *UI) blockers(ctx context.Context, instance *store.ListedInstance) ([]taskLink, error) {
	states, err := u.Store.TaskStates(ctx, []int64{instance.RunID})
	var links []taskLink
	for _, parent := range instance.Task.Parents {
		if state, exists := states[instance.RunID][parent.ID]; exists && state != flow.Success {
			links = append(links, taskLink{RunName: instance.Run.Name, TaskID: parent.ID, State: state})
		}
	}
	return links[:min(len(links), maxNamedTasks)], err
}

// LogURL is where the API serves the instance's logs.
func (p *taskPanel) LogURL() string {
	return "/api/medusa/v1" + dagURL(p.Run.DAGName) + "/dagRuns/" + url.PathEscape(p.Run.Name) + "/taskInstances/" + url.PathEscape(p.TaskID) + "/log"
}

// AttemptURL leaves the latest attempt out of the URL, so that the panel moves on to the next.
func (p *taskPanel) AttemptURL(id int64) string {
	latest := strconv.FormatInt(p.History[len(p.History)-1].ID, 10)
	return query("run", p.Run.Name, "task", p.TaskID, "attempt", unless(strconv.FormatInt(id, 10), latest))
}
