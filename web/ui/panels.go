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
	flow.None, flow.Scheduled, flow.Queued, flow.Running, flow.Deferred, flow.UpForReschedule, flow.UpForRetry,
	flow.Success, flow.Skipped, flow.Failed, flow.UpstreamFailed, flow.Removed,
}

// setting is what a panel takes from the page around it.
type setting struct {
	Zone zone
	// Page is the grid's, which stays when the panel closes.
	Page int
}

type taskPanel struct {
	*store.ListedInstance
	setting
	History []flow.Attempt
	// Shown is the attempt that the URL picks, or else the latest. Past says that it no longer counts.
	Shown *flow.Attempt
	Past  bool
	// Blockers are the parents that the task waits for, or that ended it.
	Blockers  []taskLink
	Callbacks callbacks
}

func (u *UI) taskPanel(ctx context.Context, run *store.ListedRun, around setting, taskID string, mapIndex int, attemptID string) (*taskPanel, error) {
	instance, err := u.Store.ListedInstance(ctx, run, taskID, mapIndex)
	if err != nil {
		return nil, err
	}
	panel := &taskPanel{ListedInstance: instance, setting: around}
	if panel.History, err = u.Store.AttemptsOf(ctx, instance.ID); err != nil {
		return nil, err
	}
	if panel.Callbacks, err = u.callbacks(ctx, run, instance.ID); err != nil {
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
		if state, exists := states[instance.RunID].Of(parent.ID); exists && state != flow.Success {
			links = append(links, taskLink{RunName: instance.Run.Name, Instance: flow.Instance{TaskID: parent.ID, MapIndex: flow.Unmapped, State: state}})
		}
	}
	return links[:min(len(links), maxNamedTasks)], err
}

// LogURL is where the API serves the log of the attempt that is shown, or a part of it.
func (p *taskPanel) LogURL(part string) string {
	return runAPI(p.Run) + "/taskInstances/" + url.PathEscape(p.TaskID) + "/log" + part +
		query("attempt", strconv.FormatInt(p.Shown.ID, 10), "map_index", p.Index())
}

// Index is the map index, or empty.
func (p *taskPanel) Index() string { return indexText(p.MapIndex) }

// AttemptURL leaves the latest attempt out of the URL, so that the panel moves on to the next.
func (p *taskPanel) AttemptURL(id int64) string {
	latest := strconv.FormatInt(p.History[len(p.History)-1].ID, 10)
	return query("run", p.Run.Name, "task", p.TaskID, "map_index", p.Index(), "attempt", unless(strconv.FormatInt(id, 10), latest))
}
