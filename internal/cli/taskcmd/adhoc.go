package taskcmd

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

func (f *family) runTaskCommand() *cobra.Command {
	const summary = "Run one task now, alone, on its real queue"
	var confFlag cmdline.Conf
	var detach bool
	cmd := remote.Command("run DAG_ID TASK_ID [DATE]", summary, func(ctx context.Context, api *client.Client, args []string) error {
		conf, err := confFlag.Object()
		if err != nil {
			return err
		}
		run, err := api.AdHoc().Run(ctx, args[0], args[1], rest.AdHocRequest{Date: cmdline.Optional(args, 2), Conf: conf})
		if err != nil {
			return err
		}
		if detach {
			return f.out.Report(remote.Data(run), "Started %s.", run.RunID)
		}
		f.out.Tell("Started %s; `medusa tasks logs %s %s %[1]s` keeps its log.", run.RunID, run.DAGID, run.TaskID)
		follower := adHocFollower{out: f.out, api: api, run: client.RunKey{DAGID: run.DAGID, RunID: run.RunID}, taskID: run.TaskID}
		err = follower.follow(ctx)
		if ctx.Err() != nil {
			return fmt.Errorf("the task runs on; `medusa dags stop %s %s` stops it", run.DAGID, run.RunID)
		}
		return err
	})
	cmd.Long = `Run one task now, with no dependencies and no retries, and print its log. History is not changed. DATE is the local
date of the logical date, by default that of the latest period. The exit status is 1 if the task fails.`
	cmd.Example = "  medusa tasks run dim_shop_daily clean 2026-12-24"
	confFlag.Add(cmd.Flags())
	cmd.Flags().BoolVar(&detach, "detach", false, "do not wait for it")
	return remote.Audited(cmd)
}

// adHocFollower prints the log and the result of an ad-hoc run.
type adHocFollower struct {
	out    *console.Console
	api    *client.Client
	run    client.RunKey
	taskID string
	// told is the last reason for waiting that was printed.
	told string
}

func (a *adHocFollower) follow(ctx context.Context) error {
	if err := a.printLogs(ctx); err != nil {
		return err
	}
	status, err := a.await(ctx, func(status rest.RunStatus) bool { return status.State.Done() })
	if err != nil {
		return err
	}
	if a.out.WantsData() {
		if err := a.out.PrintData(remote.Data(status)); err != nil {
			return err
		}
	}
	if status.State == flow.Success {
		return nil
	}
	if reason := status.Instances[0].Reason; reason != nil {
		return fmt.Errorf("%s failed: %s", a.taskID, console.Cell(reason.Text))
	}
	return console.ErrReported
}

// printLogs prints the log of each instance in turn, since a mapped task has several.
func (a *adHocFollower) printLogs(ctx context.Context) error {
	logs := a.out.Stdout
	if a.out.WantsData() {
		logs = a.out.Stderr
	}
	for next := 0; ; next++ {
		status, err := a.await(ctx, func(status rest.RunStatus) bool { return a.hasBegun(status.Instances[next]) })
		if err != nil {
			return err
		}
		key := a.run.Instance(a.taskID, status.Instances[next].MapIndex)
		err = a.api.Logs().Copy(ctx, logs, key, client.LogOptions{Follow: true})
		if err != nil && !client.Refused(err, http.StatusNotFound) { // An instance that ends without running has no log.
			return err
		}
		if next+1 >= len(status.Instances) {
			return nil
		}
	}
}

// hasBegun also prints each new reason for which the instance waits.
func (a *adHocFollower) hasBegun(instance rest.InstanceStatus) bool {
	state := remote.Value(instance.State)
	reason := remote.Value(instance.Reason).Text
	if reason != "" && reason != a.told && !state.Done() {
		a.told = reason
		a.out.Tell("Waiting: %s", console.Cell(reason))
	}
	return state.Done() || state == flow.Running
}

func (a *adHocFollower) await(ctx context.Context, done func(rest.RunStatus) bool) (rest.RunStatus, error) {
	read := func() (rest.RunStatus, error) { return a.api.Runs().Status(ctx, a.run) }
	return remote.Poll(ctx, a.out.Logger, read, done)
}
