package localcmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store"
)

// taskTrial is `tasks test`: a trial whose run is an ad-hoc one, and so has one task, no dependencies and no retries.
type taskTrial struct {
	trial
	params, environment string
	mapIndex            int
	dryRun              bool
}

func (f *family) testTaskCommand() *cobra.Command {
	t := &taskTrial{trial: trial{family: f, oneTask: true}}
	cmd := &cobra.Command{
		Use:   "test DAG_ID TASK_ID [LOGICAL_DATE]",
		Short: "Run one task on this machine, and keep nothing (needs no server)",
		Long: `Run one task on this machine, with no dependencies and no retries, and keep nothing. The task really runs, and so
do its own callbacks; their output goes to stderr. The exit status is 1 if it fails.

No other task runs, so there are no XComs to pull. A task that is mapped over another task's output is refused.`,
		Example: `  medusa tasks test sales load 2024-03-01 --task-params '{"table": "orders"}'`,
		Args:    cmdline.Arguments(2, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			conf, err := t.confWithParams()
			if err != nil {
				return err
			}
			trigger, err := immediateTrigger(args[2:], conf)
			if err != nil {
				return err
			}
			if err := t.setEnvironment(); err != nil {
				return err
			}
			ctx := cmd.Context()
			return f.withFolder(ctx, &t.folder, args[0], func(loaded loadedFolder) error { return t.testTask(ctx, loaded, args[1], trigger) })
		},
	}
	t.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&t.params, "task-params", "t", "", "values for the task's params, as a JSON object; they are added to the run's conf")
	flags.StringVar(&t.environment, "env-vars", "", "environment variables for loading and for running, as a JSON object of strings")
	flags.IntVar(&t.mapIndex, "map-index", flow.Unmapped, "which instance of a mapped task; -1 runs them all")
	flags.BoolVarP(&t.dryRun, "dry-run", "n", false, "only show the task's rendered templates")
	return cmd
}

// decodeObject reads a flag's JSON object into a map. An empty flag adds nothing.
func decodeObject[T any](flag, text string, into map[string]T) error {
	object, err := cmdline.JSONObject(flag, text)
	if err != nil || object == nil {
		return err
	}
	return json.Unmarshal(object, &into)
}

// confWithParams lays --task-params over --conf, since a run's conf is what overrides a task's params.
func (t *taskTrial) confWithParams() (cmdline.Conf, error) {
	if t.params == "" {
		return t.conf, nil
	}
	values := map[string]json.RawMessage{}
	if err := decodeObject("conf", string(t.conf), values); err != nil {
		return "", err
	}
	if err := decodeObject("task-params", t.params, values); err != nil {
		return "", err
	}
	merged, err := json.Marshal(values)
	return cmdline.Conf(merged), err
}

// setEnvironment changes this process's own environment, which the DAG file and the task inherit.
func (t *taskTrial) setEnvironment() error {
	variables := map[string]any{}
	if t.environment != "" {
		variables["AIRFLOW_TEST_MODE"] = "True" // Airflow sets it only together with --env-vars.
	}
	if t.params != "" {
		variables["AIRFLOW__CORE__DAG_RUN_CONF_OVERRIDES_PARAMS"] = "True" // A site that has turned it off would lose the params.
	}
	if err := decodeObject("env-vars", t.environment, variables); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if err := setVariable(name, variables[name]); err != nil {
			return fmt.Errorf("--env-vars: %q: %w", name, err)
		}
	}
	return nil
}

func setVariable(name string, value any) error {
	text, isText := value.(string)
	if !isText {
		return errors.New("its value must be a string, in quotes")
	}
	if strings.HasPrefix(name, "MEDUSA_") {
		return errors.New("names that start with MEDUSA_ are Medusa's own settings, and never reach a task")
	}
	if err := os.Setenv(name, text); err != nil {
		return errors.New("a name cannot be empty or hold =, and neither it nor its value can hold a null character")
	}
	return nil
}

func (t *taskTrial) testTask(ctx context.Context, loaded loadedFolder, taskID string, trigger flow.Trigger) error {
	dagID := loaded.version.DAG.ID
	node, err := loaded.findTask(taskID, t.mapIndex)
	switch {
	case err != nil:
		return err
	case len(node.Sources) > 0:
		return fmt.Errorf("task %q is mapped over the output of %s, and `tasks test` runs no other task; use `medusa dags test %s`",
			taskID, strings.Join(node.Expansion.Sources(), " and "), dagID)
	case t.dryRun:
		return t.render(ctx, loaded, taskID, t.mapIndex, trigger)
	}
	report, err := t.run(ctx, loaded, func(s *store.Store) (*flow.Run, error) {
		run, err := ops.New(s).RunAdHoc(ctx, dagID, taskID, trigger)
		if err != nil {
			return nil, err
		}
		return run, t.skipOtherInstances(ctx, s, run)
	})
	if err != nil {
		return err
	}
	report.Instances = slices.DeleteFunc(report.Instances, func(instance trialInstance) bool { return t.leavesOut(instance.MapIndex) })
	if len(report.Instances) == 1 && report.Instances[0].State == flow.Skipped {
		report.State = flow.Skipped // The run counts that as a success, but the report is about the task.
	}
	return t.printTrial(report, dagID+" "+taskID)
}

func (t *taskTrial) leavesOut(mapIndex int) bool {
	return t.mapIndex != flow.Unmapped && mapIndex != t.mapIndex
}

// skipOtherInstances leaves only the instance that --map-index names to run. A run always has all of them.
func (t *taskTrial) skipOtherInstances(ctx context.Context, s *store.Store, run *flow.Run) error {
	instances, err := s.Instances.OfRun(ctx, run.ID)
	if err != nil {
		return err
	}
	var others []int
	for _, instance := range instances {
		if t.leavesOut(instance.MapIndex) {
			others = append(others, instance.MapIndex)
		}
	}
	if len(others) == 0 {
		return nil
	}
	selection := edits.Selection{TaskIDs: []string{run.AdHocTask}, MapIndexes: map[string][]int{run.AdHocTask: others}}
	_, err = ops.New(s).Mark(ctx, ops.Mark{RunIDs: []int64{run.ID}, Selection: selection, State: flow.Skipped})
	return err
}
