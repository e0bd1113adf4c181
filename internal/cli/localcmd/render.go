package localcmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/mask"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// immediateTrigger asks for a manual run that starts now, whatever its logical date. dates holds that date,
// or nothing for the present.
func immediateTrigger(dates []string, conf cmdline.Conf) (flow.Trigger, error) {
	now := flow.Now()
	date := now
	if len(dates) > 0 {
		var err error
		date, err = cmdline.ParseTime(dates[0])
		if err != nil {
			return flow.Trigger{}, err
		}
	}
	trigger := flow.Trigger{LogicalDate: &date, RunAfter: &date, Conf: json.RawMessage(conf)}
	if date.After(now) {
		trigger.RunAfter = &now
	}
	return trigger, nil
}

func (f *family) renderCommand() *cobra.Command {
	var folder flagset.Folder
	var conf cmdline.Conf
	var mapIndex int
	cmd := &cobra.Command{
		Use:     "render DAG_ID TASK_ID [LOGICAL_DATE]",
		Short:   "Show a task's templates as a manual run would render them (needs no server)",
		Example: `  medusa tasks render sales load 2024-03-01 --conf '{"table": "orders"}'`,
		Args:    cmdline.Arguments(2, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			trigger, err := immediateTrigger(args[2:], conf)
			if err != nil {
				return err
			}
			return f.withFolder(cmd.Context(), &folder, args[0], func(loaded loadedFolder) error {
				return f.render(cmd.Context(), loaded, args[1], mapIndex, trigger)
			})
		},
	}
	folder.Add(cmd.Flags())
	conf.Add(cmd.Flags())
	cmd.Flags().IntVar(&mapIndex, "map-index", flow.Unmapped, "which instance of a mapped task; -1 is its first")
	return cmd
}

// render prints a task's templates as a run that the trigger makes would render them.
func (f *family) render(ctx context.Context, loaded loadedFolder, taskID string, mapIndex int, trigger flow.Trigger) error {
	task, err := loaded.renderingContext(ctx, taskID, mapIndex, trigger)
	if err != nil {
		return err
	}
	rendered, err := loaded.interpreter.Render(ctx, python.TaskRequest{
		Folder: loaded.Snapshot.Root, Context: task, Host: taskhost.Offline{}, ForPerson: true, Limits: loaded.limits,
	})
	if err != nil {
		return err
	}
	masker := mask.Environment().With(slices.Concat(rendered.Secrets, mask.In("", string(trigger.Conf)))...)
	for name, value := range rendered.Fields {
		rendered.Fields[name] = masker.JSON(name, value)
	}
	return f.printRendered(task, rendered.Fields)
}

// findTask gives a task of the DAG, and checks --map-index against it as far as the definition can tell.
func (l loadedFolder) findTask(taskID string, mapIndex int) (*flow.Node, error) {
	node := l.version.Graph.Node(taskID)
	switch {
	case node == nil:
		return nil, fmt.Errorf("DAG %q has no task %q; `medusa dags check -o json` lists its tasks", l.version.DAG.ID, taskID)
	case mapIndex == flow.Unmapped:
		return node, nil
	case node.Expansion == nil:
		return nil, fmt.Errorf("--map-index: task %q is not mapped", taskID)
	case mapIndex < 0:
		return nil, errors.New("--map-index counts from 0")
	case len(node.Sources) > 0:
		return node, nil
	}
	length, err := node.Expansion.Resolve(nil)
	if err == nil && mapIndex >= length {
		return nil, fmt.Errorf("--map-index %d: task %q has %s, and the first is 0", mapIndex, taskID, console.Plural(length, "instance"))
	}
	return node, err
}

func (l loadedFolder) renderingContext(ctx context.Context, taskID string, mapIndex int, trigger flow.Trigger) (flow.TaskContext, error) {
	version := l.version
	node, err := l.findTask(taskID, mapIndex)
	if err != nil {
		return flow.TaskContext{}, err
	}
	run, err := trigger.Run(version, flow.Now())
	if err != nil {
		return flow.TaskContext{}, err
	}
	run.StartedAt = run.LogicalDate
	if run.LacksInterval() {
		answer, err := l.askTimetable(ctx, timetable.Question{Manual: []time.Time{*run.LogicalDate}})
		if err != nil {
			return flow.TaskContext{}, err
		}
		run.IntervalStart = &answer.Manual[0].Start
		run.IntervalEnd = &answer.Manual[0].End
	}
	instance := flow.NewInstance(0, node)
	if node.Expansion != nil {
		instance.MapIndex = max(mapIndex, 0)
	}
	return version.TemplateContext(&run, &instance), nil
}

// renderReport is the result of `tasks render`.
type renderReport struct {
	DAGID  string                     `json:"dag_id"`
	Fields map[string]json.RawMessage `json:"rendered_fields"`
	TaskID string                     `json:"task_id"`
}

func (f *family) printRendered(task flow.TaskContext, fields map[string]json.RawMessage) error {
	if f.out.WantsData() {
		if fields == nil {
			fields = map[string]json.RawMessage{}
		}
		return f.out.PrintData(renderReport{DAGID: task.DAGID, TaskID: task.TaskID, Fields: fields})
	}
	var rows [][]any
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		rows = append(rows, []any{name, console.Unquoted(fields[name])})
	}
	if f.out.WantsPlain() {
		f.out.Table("FIELD|VALUE", rows)
		return nil
	}
	for _, row := range rows {
		f.out.Printf("# %s\n%s\n\n", row...)
	}
	return nil
}
