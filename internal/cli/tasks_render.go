package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
)

// confFlag is the conf of a run that a command makes.
type confFlag string

func (c *confFlag) add(flags *pflag.FlagSet) {
	flags.StringVarP((*string)(c), "conf", "c", "", "the run's conf, as a JSON object")
}

// immediateTrigger asks for a manual run that starts now, whatever its logical date. dates holds that date,
// or nothing for the present.
func immediateTrigger(dates []string, conf confFlag) (flow.Trigger, error) {
	now := flow.Now()
	date := now
	if len(dates) > 0 {
		var err error
		if date, err = parseTime(dates[0]); err != nil {
			return flow.Trigger{}, err
		}
	}
	trigger := flow.Trigger{LogicalDate: &date, RunAfter: &date, Conf: json.RawMessage(conf)}
	if date.After(now) {
		trigger.RunAfter = &now
	}
	return trigger, nil
}

func (a *app) renderCommand() *cobra.Command {
	var folder folderFlags
	var conf confFlag
	cmd := &cobra.Command{
		Use:     "render DAG_ID TASK_ID [LOGICAL_DATE]",
		Short:   "Show a task's templates as a manual run would render them (needs no server)",
		Example: `  medusa tasks render sales load 2024-03-01 --conf '{"table": "orders"}'`,
		Args:    arguments(2, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			trigger, err := immediateTrigger(args[2:], conf)
			if err != nil {
				return err
			}
			return a.withFolder(cmd.Context(), &folder, args[0], func(loaded offline) error {
				task, err := renderingContext(loaded.version, args[1], trigger)
				if err != nil {
					return err
				}
				rendered, err := loaded.interpreter.Render(cmd.Context(), python.TaskRequest{
					Folder: loaded.Snapshot.Root, Context: task, Host: taskhost.Offline{}, Limits: folder.limits(),
				})
				if err != nil {
					return err
				}
				return a.printRendered(task, rendered.Fields)
			})
		},
	}
	folder.add(cmd.Flags())
	conf.add(cmd.Flags())
	return cmd
}

func renderingContext(version *flow.Version, taskID string, trigger flow.Trigger) (flow.TaskContext, error) {
	node := version.Graph.Node(taskID)
	if node == nil {
		return flow.TaskContext{}, fmt.Errorf("DAG %q has no task %q", version.DAG.ID, taskID)
	}
	run, err := trigger.Run(version, flow.Now())
	if err != nil {
		return flow.TaskContext{}, err
	}
	run.StartedAt = run.LogicalDate
	return version.TemplateContext(&run, new(flow.NewInstance(0, node))), nil
}

func (a *app) printRendered(task flow.TaskContext, fields map[string]json.RawMessage) error {
	if a.wantsJSON() {
		if fields == nil {
			fields = map[string]json.RawMessage{}
		}
		return a.printJSON(map[string]any{"dag_id": task.DAGID, "task_id": task.TaskID, "rendered_fields": fields})
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		text := string(fields[name])
		_ = json.Unmarshal(fields[name], &text) // a string is shown bare, and anything else as JSON
		a.printf("# %s\n%s\n\n", name, text)
	}
	return nil
}
