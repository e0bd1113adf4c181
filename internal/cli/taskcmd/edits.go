package taskcmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

// addReach adds the flags that spread a clear or a mark from the tasks that it names.
func addReach(flags *pflag.FlagSet, reach *rest.Reach) {
	flags.BoolVarP(&reach.Upstream, "upstream", "u", false, "also take all tasks above them")
	flags.BoolVarP(&reach.Downstream, "downstream", "d", false, "also take all tasks below them")
}

// printEdited prints the task instances that a clear or a mark has reached.
func printEdited[T any](out *console.Console, table remote.Table[T], verb string, instances []T) error {
	table.Print(out, instances)
	return out.Report(remote.Data(console.OrEmpty(instances)), "%s %s.", verb, console.Plural(len(instances), "task instance"))
}

// clearer is the command `tasks clear`.
type clearer struct {
	out                      *console.Console
	flags                    *pflag.FlagSet
	reach                    rest.Reach
	dates                    remote.DateRange
	taskPattern, runIDOrDate string
	onlyFailed, onlyRunning  bool
	acrossDAGs               bool
	dryRun, yes              bool
}

func (f *family) clearCommand() *cobra.Command {
	c := &clearer{out: f.out}
	cmd := remote.Command("clear DAG_ID [DATE]", "Run task instances again, stopping any that are running", c.run)
	cmd.Long = "Run task instances again, stopping any that are running. DATE is the local date, or date and time, of the logical date."
	cmd.Example = `  medusa tasks clear ods_orders_hourly '2026-12-24 13:00' --downstream --across-dags
  medusa tasks clear sales --task-regex '^load$' --downstream --start-date 2024-03-01 --end-date 2024-03-07`
	flags := cmd.Flags()
	c.flags = flags
	addReach(flags, &c.reach)
	c.dates.Add(flags)
	flags.StringVarP(&c.taskPattern, "task-regex", "t", "", "only tasks in whose id this regular expression is found")
	flags.StringVar(&c.runIDOrDate, "run-id", "", "only this run")
	flags.BoolVarP(&c.onlyFailed, "only-failed", "f", false, "only those that are failed or upstream_failed")
	flags.BoolVarP(&c.onlyRunning, "only-running", "r", false, "only those that are queued or running")
	flags.BoolVar(&c.acrossDAGs, "across-dags", false, "also take all that depends on them in other runs; implies --downstream")
	flags.BoolVar(&c.dryRun, "dry-run", false, "show what would be cleared, and change nothing")
	flags.BoolVarP(&c.yes, "yes", "y", false, "do not ask first")
	return remote.Audited(cmd)
}

func (c *clearer) run(ctx context.Context, api *client.Client, args []string) error {
	if err := c.checkFlags(); err != nil {
		return err
	}
	dagID := args[0]
	selection, err := c.selection(ctx, api, dagID)
	if err != nil {
		return err
	}
	request := rest.DatedClearRequest{ClearRequest: selection, Date: cmdline.Optional(args, 1), AcrossDAGs: c.acrossDAGs}
	if !c.yes && !c.dryRun {
		preview, err := sendClear(ctx, api, dagID, request, true)
		if err != nil {
			return err
		}
		question := "Clear " + console.Plural(len(preview), "task instance") + "?"
		if err := remote.DatedInstances.Confirm(ctx, c.out, preview, question); err != nil {
			return err
		}
	}
	instances, err := sendClear(ctx, api, dagID, request, c.dryRun)
	if err != nil {
		return err
	}
	if c.dryRun {
		return printEdited(c.out, remote.DatedInstances, "Would clear", instances)
	}
	return printEdited(c.out, remote.DatedInstances, "Cleared", instances)
}

func (c *clearer) checkFlags() error {
	// An empty flag is mostly a shell variable that was not set, and must not clear everything.
	for _, name := range []string{"task-regex", "run-id"} {
		flag := c.flags.Lookup(name)
		if flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty; leave it out to take them all", name)
		}
	}
	switch {
	case c.onlyFailed && c.onlyRunning:
		return errors.New("give --only-failed or --only-running, not both")
	case c.runIDOrDate != "" && c.dates.Given():
		return errors.New("give --run-id, or --start-date and --end-date, not both")
	}
	return nil
}

// selection looks up the dates, the run and the tasks that the flags name.
func (c *clearer) selection(ctx context.Context, api *client.Client, dagID string) (rest.ClearRequest, error) {
	first, last, err := c.dates.Of(ctx, api, dagID)
	if err != nil {
		return rest.ClearRequest{}, err
	}
	request := rest.ClearRequest{
		ClearOptions: rest.ClearOptions{OnlyFailed: &c.onlyFailed},
		Reach:        c.reach,
		OnlyRunning:  c.onlyRunning,
		StartDate:    remote.OrNil(first),
		EndDate:      remote.OrNil(last),
	}
	if c.runIDOrDate != "" {
		run, err := remote.FindRun(ctx, api, dagID, c.runIDOrDate)
		if err != nil {
			return request, err
		}
		request.RunID = &run.ID
	}
	if c.taskPattern == "" {
		return request, nil
	}
	found, err := api.DAGs().Tasks(ctx, dagID)
	if err != nil {
		return request, err
	}
	taskID := func(task rest.Task) string { return task.ID }
	tasks, err := remote.Matching(found.Tasks, taskID, c.taskPattern, "task_id", "medusa tasks list "+dagID)
	if err != nil {
		return request, err
	}
	for _, task := range tasks {
		request.Tasks = append(request.Tasks, rest.TaskRef{TaskID: task.ID})
	}
	return request, nil
}

// sendClear counts it as an error if nothing matches.
func sendClear(
	ctx context.Context, api *client.Client, dagID string, request rest.DatedClearRequest, dryRun bool,
) ([]rest.DatedInstance, error) {
	request.DryRun = &dryRun
	cleared, err := api.Instances().Clear(ctx, dagID, request)
	if err != nil {
		return nil, err
	}
	if len(cleared.Instances) == 0 {
		return nil, fmt.Errorf("no task instance of DAG %q matches, so nothing was cleared; `medusa dags list-runs %[1]s` shows its runs", dagID)
	}
	return cleared.Instances, nil
}

var markedTable = remote.Table[rest.Instance]{
	Header: "DAG_RUN_ID|TASK_ID|STATE",
	Row:    func(i rest.Instance) []any { return []any{i.RunID, titleOf(i), i.State} },
}

func (f *family) markCommand() *cobra.Command {
	const summary = "Set a task instance's state by hand, stopping it if it is running"
	var reach rest.Reach
	act := func(ctx context.Context, api *client.Client, instance rest.Instance, args []string) error {
		state := cmdline.OneOf("", "success", "failed", "skipped", "stop")
		if err := state.Set(args[3]); err != nil {
			return fmt.Errorf("the state cannot be %q: %w", args[3], err)
		}
		if state.Value != "stop" {
			return f.mark(ctx, api, instance, rest.MarkRequest{Reach: reach, State: flow.State(state.Value)}, "Marked")
		}
		if reach.Upstream || reach.Downstream {
			return errors.New("stop takes one task; `medusa dags stop` stops a whole run")
		}
		return f.stop(ctx, api, instance, args)
	}
	cmd := instanceCommand("mark "+instanceArguments+" success|failed|skipped|stop", summary, act)
	addReach(cmd.Flags(), &reach)
	return remote.Audited(cmd)
}

func (f *family) stopTaskCommand() *cobra.Command {
	const summary = "Stop a queued or running task instance, which fails with no retry"
	return remote.Audited(instanceCommand("stop "+instanceArguments, summary, f.stop))
}

// stop marks a task instance as failed, but only while it is queued or running.
func (f *family) stop(ctx context.Context, api *client.Client, instance rest.Instance, _ []string) error {
	if !remote.Value(instance.State).Active() {
		return fmt.Errorf("task %q is not running: its state is %s; `medusa tasks mark` changes that",
			titleOf(instance), remote.StateName(instance.State))
	}
	return f.mark(ctx, api, instance, rest.MarkRequest{State: flow.Failed}, "Stopped")
}

func (f *family) mark(ctx context.Context, api *client.Client, instance rest.Instance, request rest.MarkRequest, verb string) error {
	marked, err := api.Instances().Mark(ctx, keyOf(instance), request)
	if err != nil {
		return err
	}
	return printEdited(f.out, markedTable, verb, marked.Instances)
}
