package taskcmd

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/flow"
)

// reachFlags spread a clear or a mark from the tasks that it names.
type reachFlags struct{ upstream, downstream bool }

func (r *reachFlags) add(flags *pflag.FlagSet) {
	flags.BoolVarP(&r.upstream, "upstream", "u", false, "also take all tasks above them")
	flags.BoolVarP(&r.downstream, "downstream", "d", false, "also take all tasks below them")
}

type clearFlags struct {
	reachFlags
	dates                   remote.DateRange
	taskPattern, run        string
	onlyFailed, onlyRunning bool
	acrossDAGs              bool
	dryRun, yes             bool
}

func (f *family) clearCommand() *cobra.Command {
	var c clearFlags
	var cmd *cobra.Command
	cmd = remote.Command("clear DAG_ID [DATE]", "Run task instances again, stopping any that are running", func(ctx context.Context, api *remote.Client, args []string) error {
		if err := c.check(cmd.Flags()); err != nil {
			return err
		}
		return f.clear(ctx, api, args[0], cmdline.Optional(args, 1), &c)
	})
	cmd.Long = "Run task instances again, stopping any that are running. DATE is the local date, or date and time, of the logical date."
	cmd.Example = `  medusa tasks clear ods_orders_hourly '2026-12-24 13:00' --downstream --across-dags
  medusa tasks clear sales --task-regex '^load$' --downstream --start-date 2024-03-01 --end-date 2024-03-07`
	flags := cmd.Flags()
	c.add(flags)
	c.dates.Add(flags)
	flags.StringVarP(&c.taskPattern, "task-regex", "t", "", "only tasks in whose id this regular expression is found")
	flags.StringVar(&c.run, "run-id", "", "only this run")
	flags.BoolVarP(&c.onlyFailed, "only-failed", "f", false, "only those that are failed or upstream_failed")
	flags.BoolVarP(&c.onlyRunning, "only-running", "r", false, "only those that are queued or running")
	flags.BoolVar(&c.acrossDAGs, "across-dags", false, "also take all that depends on them in other runs; implies --downstream")
	flags.BoolVar(&c.dryRun, "dry-run", false, "show what would be cleared, and change nothing")
	flags.BoolVarP(&c.yes, "yes", "y", false, "do not ask first")
	return cmd
}

func (c *clearFlags) check(flags *pflag.FlagSet) error {
	for _, name := range []string{"task-regex", "run-id"} {
		if flag := flags.Lookup(name); flag.Changed && flag.Value.String() == "" { // a shell variable that was not set must not clear all
			return fmt.Errorf("--%s is empty; leave it out to take them all", name)
		}
	}
	switch {
	case c.onlyFailed && c.onlyRunning:
		return errors.New("give --only-failed or --only-running, not both")
	case c.run != "" && c.dates != remote.DateRange{}:
		return errors.New("give --run-id, or --start-date and --end-date, not both")
	}
	return nil
}

func (c *clearFlags) request(ctx context.Context, api *remote.Client, dagID string) (remote.Object, error) {
	first, last, err := c.dates.Of(ctx, api, dagID)
	if err != nil {
		return nil, err
	}
	body := remote.WithoutBlanks(remote.Object{
		"include_upstream": c.upstream, "include_downstream": c.downstream, "only_failed": c.onlyFailed, "only_running": c.onlyRunning,
		"start_date": first, "end_date": last,
	})
	if c.run != "" {
		run, err := remote.FindRun(ctx, api, dagID, c.run)
		if err != nil {
			return nil, err
		}
		body["dag_run_id"] = run["dag_run_id"]
	}
	if c.taskPattern == "" {
		return body, nil
	}
	tasks, err := api.All(ctx, remote.Airflow+remote.DAGPath(dagID)+"/tasks", "tasks")
	if err != nil {
		return nil, err
	}
	tasks, err = remote.MatchingObjects(tasks, "task_id", c.taskPattern, "medusa tasks list "+dagID)
	ids := make([]string, len(tasks))
	for i, task := range tasks {
		ids[i] = task.Text("task_id")
	}
	body["task_ids"] = ids
	return body, err
}

func (f *family) clear(ctx context.Context, api *remote.Client, dagID, date string, c *clearFlags) error {
	body, err := c.request(ctx, api, dagID)
	if err != nil {
		return err
	}
	body["date"], body["across_dags"] = date, c.acrossDAGs
	send := func(dryRun bool) ([]remote.Object, error) {
		body["dry_run"] = dryRun
		answer, err := api.Call(ctx, http.MethodPost, remote.Medusa+remote.DAGPath(dagID)+"/clear", body)
		instances := answer.List("task_instances")
		if err == nil && len(instances) == 0 {
			err = fmt.Errorf("no task instance of DAG %q matches, so nothing was cleared; `medusa dags list-runs %s` shows its runs", dagID, dagID)
		}
		return instances, err
	}
	if !c.yes && !c.dryRun {
		instances, err := send(true)
		if err != nil {
			return err
		}
		if err := remote.Confirm(ctx, f.out, "Clear "+console.Plural(len(instances), "task instance")+"?", instances, remote.DatedFields...); err != nil {
			return err
		}
	}
	instances, err := send(c.dryRun)
	if err != nil {
		return err
	}
	if c.dryRun {
		return f.printEdited(instances, "Would clear", remote.DatedFields)
	}
	return f.printEdited(instances, "Cleared", remote.DatedFields)
}

func (f *family) printEdited(instances []remote.Object, verb string, fields []string) error {
	if !f.out.WantsData() {
		remote.ObjectTable(f.out, instances, fields...)
	}
	return f.out.Report(instances, "%s %s.", verb, console.Plural(len(instances), "task instance"))
}

func (f *family) markCommand() *cobra.Command {
	var reach reachFlags
	const summary = "Set a task instance's state by hand, stopping it if it is running"
	cmd := f.instanceCommand("mark "+instanceArguments+" success|failed|skipped|stop", summary, func(ctx context.Context, api *remote.Client, instance remote.Object, args []string) error {
		state := cmdline.OneOf("", "success", "failed", "skipped", "stop")
		if err := state.Set(args[3]); err != nil {
			return fmt.Errorf("the state cannot be %q: %w", args[3], err)
		}
		return f.mark(ctx, api, instance, state.Value, reach)
	})
	reach.add(cmd.Flags())
	return cmd
}

func (f *family) stopTaskCommand() *cobra.Command {
	const summary = "Stop a queued or running task instance, which fails with no retry"
	return f.instanceCommand("stop "+instanceArguments, summary, func(ctx context.Context, api *remote.Client, instance remote.Object, _ []string) error {
		return f.mark(ctx, api, instance, "stop", reachFlags{})
	})
}

// mark takes a state, or stop, which is failed for a task that has not ended.
func (f *family) mark(ctx context.Context, api *remote.Client, instance remote.Object, state string, reach reachFlags) error {
	verb := "Marked"
	if state == "stop" {
		if reach != (reachFlags{}) {
			return errors.New("stop takes one task; `medusa dags stop` stops a whole run")
		}
		if !remote.StateOf(instance).Active() {
			return fmt.Errorf("task %q is not running: its state is %s; `medusa tasks mark` changes that", remote.InstanceTitle(instance), remote.StateName(instance))
		}
		verb, state = "Stopped", string(flow.Failed)
	}
	answer, err := api.Call(ctx, http.MethodPatch, remote.Airflow+instancePath(instance),
		remote.Object{"new_state": state, "include_upstream": reach.upstream, "include_downstream": reach.downstream})
	if err != nil {
		return err
	}
	return f.printEdited(answer.List("task_instances"), verb, editedFields)
}

var editedFields = []string{"dag_run_id", "task_id", "state"}
