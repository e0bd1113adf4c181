package taskcmd

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

// instanceArguments name a task instance, in Airflow's order.
const instanceArguments = "DAG_ID TASK_ID RUN_ID_OR_DATE"

type instanceAction func(ctx context.Context, api *client.Client, instance rest.Instance, args []string) error

// instanceCommand makes a command whose first arguments are the instanceArguments.
func instanceCommand(use, summary string, act instanceAction) *cobra.Command {
	var mapIndex int
	cmd := remote.Command(use, summary, func(ctx context.Context, api *client.Client, args []string) error {
		run, err := remote.FindRun(ctx, api, args[0], args[2])
		if err != nil {
			return err
		}
		instance, err := api.Instances().Get(ctx, remote.KeyOf(run).Instance(args[1], mapIndex))
		if err != nil {
			return err
		}
		return act(ctx, api, instance, args)
	})
	cmd.Flags().IntVar(&mapIndex, "map-index", flow.Unmapped, "which instance of a mapped task")
	return cmd
}

func keyOf(instance rest.Instance) client.InstanceKey {
	run := client.RunKey{DAGID: instance.DAGID, RunID: instance.RunID}
	return run.Instance(instance.TaskID, instance.MapIndex)
}

func titleOf(instance rest.Instance) string {
	return console.TaskTitle(instance.TaskID, instance.MapIndex)
}

var taskTable = remote.Table[rest.Task]{
	Header: "TASK_ID|OPERATOR_NAME|QUEUE|POOL|DOWNSTREAM_TASK_IDS",
	Row:    func(t rest.Task) []any { return []any{t.ID, t.Operator, t.Queue, t.Pool, t.Downstream} },
}

func (f *family) listTasksCommand() *cobra.Command {
	return remote.Command("list DAG_ID", "List a DAG's tasks", func(ctx context.Context, api *client.Client, args []string) error {
		found, err := api.DAGs().Tasks(ctx, args[0])
		if err != nil {
			return err
		}
		return taskTable.List(f.out, found.Tasks, "tasks")
	})
}

func (f *family) taskStateCommand() *cobra.Command {
	act := func(_ context.Context, _ *client.Client, instance rest.Instance, _ []string) error {
		return f.out.Report(remote.Data(instance), "%s", remote.StateName(instance.State))
	}
	return instanceCommand("state "+instanceArguments, "Print a task instance's state", act)
}

var dependencyTable = remote.Table[rest.Dependency]{
	Header: "NAME|REASON",
	Row:    func(d rest.Dependency) []any { return []any{d.Name, d.Reason} },
}

func (f *family) failedDepsCommand() *cobra.Command {
	act := func(ctx context.Context, api *client.Client, instance rest.Instance, _ []string) error {
		unmet, err := api.Instances().Dependencies(ctx, keyOf(instance))
		if err != nil {
			return err
		}
		return dependencyTable.List(f.out, unmet.Dependencies, "unmet dependencies")
	}
	return instanceCommand("failed-deps "+instanceArguments, "Say what a task instance is waiting for", act)
}

// explainedInstance is a task instance with why it waits or has failed.
type explainedInstance struct {
	rest.Instance
	// Reason is that of a wait, or of an end without running.
	Reason *rest.Reason `json:"reason"`
	// Cause is that of the last attempt's failure.
	Cause *flow.Cause `json:"cause"`
	Stale bool        `json:"stale"`
	// Why puts the three fields above in words.
	Why string `json:"why"`
}

var explainedTable = remote.Table[explainedInstance]{
	Header: "TASK_ID|STATE|TRY_NUMBER|START_DATE|END_DATE|WHY",
	Row: func(i explainedInstance) []any {
		return []any{titleOf(i.Instance), i.State, i.TryNumber, i.StartedAt, i.EndedAt, i.Why}
	},
}

func (f *family) taskStatesCommand() *cobra.Command {
	const summary = "List a run's task instances, with why each waits or failed"
	return remote.Command("states-for-dag-run DAG_ID RUN_ID_OR_DATE", summary, f.printTaskStates)
}

func (f *family) printTaskStates(ctx context.Context, api *client.Client, args []string) error {
	run, err := remote.FindRun(ctx, api, args[0], args[1])
	if err != nil {
		return err
	}
	found, err := api.Instances().List(ctx, remote.KeyOf(run))
	if err != nil {
		return err
	}
	runStatus, err := api.Runs().Status(ctx, remote.KeyOf(run))
	if err != nil {
		return err
	}
	statuses := map[string]rest.InstanceStatus{}
	for _, status := range runStatus.Instances {
		statuses[console.TaskTitle(status.TaskID, status.MapIndex)] = status
	}
	explained := make([]explainedInstance, len(found.Instances))
	for i, instance := range found.Instances {
		explained[i], err = explain(ctx, api, instance, statuses[titleOf(instance)])
		if err != nil {
			return err
		}
	}
	return explainedTable.List(f.out, explained, "tasks")
}

func explain(ctx context.Context, api *client.Client, instance rest.Instance, status rest.InstanceStatus) (explainedInstance, error) {
	instance.State = status.State // The status was read later, and its reason belongs to its own state.
	explained := explainedInstance{Instance: instance, Reason: status.Reason, Stale: status.Stale}
	var why []string
	state := remote.Value(status.State)
	failedByItself := state == flow.Failed && status.Reason == nil
	if failedByItself || state == flow.UpForRetry {
		history, err := api.Instances().History(ctx, keyOf(instance))
		if err != nil {
			return explained, err
		}
		if len(history.Attempts) > 0 {
			last := history.Attempts[len(history.Attempts)-1]
			explained.Cause = last.Cause
			why = append(why, cmp.Or(remote.Value(last.Message), string(remote.Value(last.Cause))))
		}
	}
	if status.Stale {
		why = append(why, "stale: something that it depends on has been cleared since")
	}
	why = append(why, remote.Value(status.Reason).Text)
	why = slices.DeleteFunc(why, func(text string) bool { return text == "" })
	explained.Why = strings.Join(why, "; ")
	return explained, nil
}
