package ui

import (
	"context"
	"net/url"
	"strconv"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
)

type runPanel struct {
	*store.ListedRun
	setting
	overview
	Callbacks callbacks
}

// overview sums up the instances of a run, or of one mapped task.
type overview struct {
	Counts []stateCount
	// Notable are the instances that failed or are under way.
	Notable []taskLink
}

type stateCount struct {
	State flow.State
	Count int
}

type taskLink struct {
	RunName string
	flow.Instance
	Detail string
}

// URL opens the instance's panel.
func (l taskLink) URL() string {
	return query("run", l.RunName, "task", l.TaskID, "map_index", indexText(l.MapIndex))
}

// Label is the instance's title, with its map label in place of the index if it has one.
func (l taskLink) Label() string {
	if l.MapLabel != "" {
		return l.TaskID + "[" + l.MapLabel + "]"
	}
	return l.Title()
}

func indexText(mapIndex int) string { return unless(strconv.Itoa(mapIndex), "-1") }

type callbacks struct {
	RunURL   string
	Attempts []flow.Attempt
}

func runAPI(run *store.ListedRun) string {
	return "/api/medusa/v1" + dagURL(run.DAGName) + "/dagRuns/" + url.PathEscape(run.Name)
}

func (u *UI) callbacks(ctx context.Context, run *store.ListedRun, instanceID int64) (callbacks, error) {
	attempts, err := u.Store.CallbacksOf(ctx, run.ID, instanceID)
	return callbacks{runAPI(run), attempts[max(0, len(attempts)-maxNamedTasks):]}, err
}

func (u *UI) runPanel(ctx context.Context, run *store.ListedRun, around setting) (panel *runPanel, err error) {
	panel = &runPanel{ListedRun: run, setting: around}
	if panel.overview, err = u.overview(ctx, run, ""); err == nil {
		panel.Callbacks, err = u.callbacks(ctx, run, 0)
	}
	return panel, err
}

func (u *UI) overview(ctx context.Context, run *store.ListedRun, taskID string) (o overview, err error) {
	counts, err := u.Store.CountStates(ctx, run.ID, taskID)
	if err != nil {
		return o, err
	}
	for _, state := range stateOrder {
		if counts[state] > 0 {
			o.Counts = append(o.Counts, stateCount{state, counts[state]})
		}
	}
	for _, state := range []flow.State{flow.Failed, flow.UpForRetry, flow.Running, flow.Deferred, flow.UpForReschedule, flow.Queued, flow.Scheduled} {
		if room := maxNamedTasks - len(o.Notable); room > 0 && counts[state] > 0 {
			filter := store.InstanceFilter{Runs: store.RunFilter{DAGID: run.DAGID, Name: run.Name}, TaskID: taskID, States: []flow.State{state}}
			links, err := u.explainedLinks(ctx, filter, room)
			if err != nil {
				return o, err
			}
			o.Notable = append(o.Notable, links...)
		}
	}
	return o, nil
}

func (u *UI) explainedLinks(ctx context.Context, filter store.InstanceFilter, limit int) ([]taskLink, error) {
	instances, _, err := u.Store.ListInstances(ctx, filter, store.Page{Limit: limit})
	var links []taskLink
	for _, instance := range instances {
		link := taskLink{instance.Run.Name, instance.Instance, instance.Reason().Text}
		if link.Detail == "" && instance.State == flow.Failed && instance.Attempt != nil {
			attempt, err := u.Store.Attempt(ctx, instance.AttemptID)
			if err != nil {
				return nil, err
			}
			link.Detail = attempt.Message
		}
		links = append(links, link)
	}
	return links, err
}
