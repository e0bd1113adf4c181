package ui

import (
	"context"
	"strconv"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
)

const instancesPerPart = 200

// mappedPanel lists the instances of a mapped task.
type mappedPanel struct {
	Run *store.ListedRun
	setting
	overview
	TaskID    string
	State     flow.State
	Part      pager
	Instances []taskLink
}

func (u *UI) mappedPanel(ctx context.Context, run *store.ListedRun, around setting, taskID, part string) (panel *mappedPanel, err error) {
	number, _ := strconv.ParseInt(part, 10, 24) // one that makes no sense is the first
	panel = &mappedPanel{Run: run, setting: around, TaskID: taskID, Part: pager{Number: max(int(number), 1), Size: instancesPerPart}}
	if panel.overview, err = u.overview(ctx, run, taskID); err != nil {
		return nil, err
	}
	states := flow.TaskStates{}
	for _, count := range panel.Counts {
		states.Add(taskID, count.State)
	}
	filter := store.InstanceFilter{Runs: store.RunFilter{DAGID: run.DAGID, Name: run.Name}, TaskID: taskID}
	instances, total, err := u.Store.ListInstances(ctx, filter, panel.Part.page("map_index"))
	panel.State, panel.Part.Total = states[taskID].Telling(), total
	for _, instance := range instances {
		panel.Instances = append(panel.Instances, taskLink{RunName: run.Name, Instance: instance.Instance})
	}
	return panel, err
}
