package taskcmd

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/flow"
)

// instanceArguments name a task instance, in Airflow's order.
const instanceArguments = "DAG_ID TASK_ID RUN_ID_OR_DATE"

// instancePath ends in a query, to which more can be added.
func instancePath(instance remote.Object, below ...string) string {
	return remote.RunPath(instance) + remote.Path("taskInstances", instance.Text("task_id")) + remote.Path(below...) + "?map_index=" + instance.Text("map_index")
}

type instanceAction func(ctx context.Context, api *remote.Client, instance remote.Object, args []string) error

// instanceCommand makes a command whose first arguments are the instanceArguments.
func (f *family) instanceCommand(use, summary string, act instanceAction) *cobra.Command {
	var mapIndex int
	cmd := remote.Command(use, summary, func(ctx context.Context, api *remote.Client, args []string) error {
		run, err := remote.FindRun(ctx, api, args[0], args[2])
		if err != nil {
			return err
		}
		run["task_id"] = args[1]
		run["map_index"] = strconv.Itoa(mapIndex)
		instance, err := api.Get(ctx, remote.Airflow+instancePath(run))
		if err != nil {
			return err
		}
		return act(ctx, api, instance, args)
	})
	cmd.Flags().IntVar(&mapIndex, "map-index", flow.Unmapped, "which instance of a mapped task")
	return cmd
}

func (f *family) listTasksCommand() *cobra.Command {
	return remote.Command("list DAG_ID", "List a DAG's tasks", func(ctx context.Context, api *remote.Client, args []string) error {
		tasks, err := api.All(ctx, remote.Airflow+remote.DAGPath(args[0])+"/tasks", "tasks")
		if err != nil {
			return err
		}
		return remote.PrintList(f.out, tasks, "tasks", "task_id", "operator_name", "queue", "pool", "downstream_task_ids")
	})
}

func (f *family) taskStateCommand() *cobra.Command {
	return f.instanceCommand("state "+instanceArguments, "Print a task instance's state", func(_ context.Context, _ *remote.Client, instance remote.Object, _ []string) error {
		return f.out.Report(instance, "%s", remote.StateName(instance))
	})
}

func (f *family) taskStatesCommand() *cobra.Command {
	const summary = "List a run's task instances, with why each waits or failed"
	return remote.Command("states-for-dag-run DAG_ID RUN_ID_OR_DATE", summary, func(ctx context.Context, api *remote.Client, args []string) error {
		run, err := remote.FindRun(ctx, api, args[0], args[1])
		if err != nil {
			return err
		}
		instances, err := api.All(ctx, remote.Airflow+remote.RunPath(run)+"/taskInstances", "task_instances")
		if err != nil {
			return err
		}
		explained, err := api.Get(ctx, remote.Medusa+remote.RunPath(run))
		if err != nil {
			return err
		}
		standings := map[string]remote.Object{}
		for _, standing := range explained.List("task_instances") {
			standings[remote.InstanceTitle(standing)] = standing
		}
		for _, instance := range instances {
			if err := explainInstance(ctx, api, instance, standings[remote.InstanceTitle(instance)]); err != nil {
				return err
			}
		}
		return remote.PrintList(f.out, instances, "tasks", "task_id", "state", "try_number", "start_date", "end_date", "why")
	})
}

// explainInstance adds the fields reason, for a wait or an end without running; cause, for a failed attempt;
// and why, which puts both in words.
func explainInstance(ctx context.Context, api *remote.Client, instance, standing remote.Object) error {
	// The standing is the later reading, and its reason goes with its state.
	instance["state"] = standing["state"]
	instance["reason"] = standing["reason"]
	instance["cause"] = nil
	reason := standing.Child("reason")
	var why []string
	if state := remote.StateOf(standing); (state == flow.Failed && reason == nil) || state == flow.UpForRetry {
		history, err := api.Get(ctx, remote.Medusa+instancePath(instance))
		if err != nil {
			return err
		}
		if attempts := history.List("attempts"); len(attempts) > 0 {
			last := attempts[len(attempts)-1]
			instance["cause"] = last["cause"]
			why = append(why, cmp.Or(last.Text("message"), last.Text("cause")))
		}
	}
	instance["stale"] = standing["stale"]
	if standing.Is("stale") {
		why = append(why, "stale: something that it depends on has been cleared since")
	}
	why = slices.DeleteFunc(append(why, reason.Text("text")), func(text string) bool { return text == "" })
	instance["why"] = strings.Join(why, "; ")
	return nil
}

func (f *family) logsCommand() *cobra.Command {
	var follow bool
	var try cmdline.Count
	cmd := f.instanceCommand("logs "+instanceArguments, "Print a task's log", func(ctx context.Context, api *remote.Client, instance remote.Object, args []string) error {
		path := remote.Medusa + instancePath(instance)
		query := url.Values{"follow": {strconv.FormatBool(follow)}}
		if try > 0 {
			query.Set("try_number", try.String())
		}
		if follow {
			if err := f.awaitTry(ctx, api, path, int(try)); err != nil {
				return err
			}
		}
		path = remote.Medusa + instancePath(instance, "log") + "&" + query.Encode()
		if !f.out.WantsData() {
			return api.Copy(ctx, f.out.Stdout, path)
		}
		var log strings.Builder
		if err := api.Copy(ctx, &log, path); err != nil {
			return err
		}
		return f.out.PrintData(remote.Object{"dag_id": args[0], "task_id": args[1], "dag_run_id": instance["dag_run_id"], "log": log.String()})
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "wait for the try to start, and print its log until it ends")
	cmd.Flags().Var(&try, "try-number", "the try to show, instead of the latest")
	return cmd
}

// awaitTry waits until a try has begun, or never will. For 0, that is the try that runs or comes next.
func (f *family) awaitTry(ctx context.Context, api *remote.Client, path string, try int) error {
	var told string
	_, err := remote.Poll(ctx, f.out, api, path, func(instance remote.Object) bool {
		begun := slices.ContainsFunc(instance.List("attempts"), func(attempt remote.Object) bool { return attempt.Number("try_number") == try })
		if state := remote.StateOf(instance); begun || state.Done() || (try == 0 && state.Active()) {
			return true
		}
		if reason := instance.Child("reason"); reason != nil && reason.Text("code") != told {
			told = reason.Text("code")
			f.out.Tell("Waiting: %s", remote.Shown(reason, "text"))
		}
		return false
	})
	return err
}

func (f *family) failedDepsCommand() *cobra.Command {
	const summary = "Say what a task instance is waiting for"
	return f.instanceCommand("failed-deps "+instanceArguments, summary, func(ctx context.Context, api *remote.Client, instance remote.Object, _ []string) error {
		unmet, err := api.Get(ctx, remote.Airflow+instancePath(instance, "dependencies"))
		if err != nil {
			return err
		}
		return remote.PrintList(f.out, unmet.List("dependencies"), "unmet dependencies", "name", "reason")
	})
}
