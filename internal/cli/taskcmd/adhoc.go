package taskcmd

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/flow"
)

func taskPath(args []string, action string) string {
	return remote.Medusa + remote.DAGPath(args[0]) + remote.Path("tasks", args[1], action)
}

func (f *family) runTaskCommand() *cobra.Command {
	var conf cmdline.Conf
	var detach bool
	cmd := remote.Command("run DAG_ID TASK_ID [DATE]", "Run one task now, alone, on its real queue", func(ctx context.Context, api *remote.Client, args []string) error {
		body, err := remote.ConfBody(conf, "conf", "conf")
		if err != nil {
			return err
		}
		body["date"] = cmdline.Optional(args, 2)
		run, err := api.Call(ctx, http.MethodPost, taskPath(args, "run"), body)
		if err != nil {
			return err
		}
		if detach {
			return f.out.Report(run, "Started %s.", run.Text("dag_run_id"))
		}
		f.out.Tell("Started %s; `medusa tasks logs %s %s %[1]s` keeps its log.", run.Text("dag_run_id"), args[0], args[1])
		err = f.followAdHoc(ctx, api, run)
		if ctx.Err() != nil {
			return fmt.Errorf("the task runs on; `medusa dags stop %s %s` stops it", args[0], run.Text("dag_run_id"))
		}
		return err
	})
	cmd.Long = `Run one task now, with no dependencies and no retries, and print its log. History is not changed. DATE is the local
date of the logical date, by default that of the latest period. The exit status is 1 if the task fails.`
	cmd.Example = "  medusa tasks run dim_shop_daily clean 2026-12-24"
	conf.Add(cmd.Flags())
	cmd.Flags().BoolVar(&detach, "detach", false, "do not wait for it")
	return cmd
}

// followAdHoc prints the log of each instance in turn, since a mapped task has several.
func (f *family) followAdHoc(ctx context.Context, api *remote.Client, run remote.Object) error {
	logs, told := f.out.Stdout, ""
	if f.out.WantsData() {
		logs = f.out.Stderr
	}
	var standing remote.Object
	for next := 0; next == 0 || next < len(standing.List("task_instances")); next++ {
		var err error
		standing, err = remote.Poll(ctx, f.out, api, remote.Medusa+remote.RunPath(run), func(standing remote.Object) bool {
			instance := standing.List("task_instances")[next]
			if text := instance.Child("reason").Text("text"); text != told && text != "" && !remote.StateOf(instance).Done() {
				told = text
				f.out.Tell("Waiting: %s", console.Cell(text))
			}
			return remote.StateOf(instance).Done() || remote.StateOf(instance) == flow.Running
		})
		if err != nil {
			return err
		}
		run["map_index"] = standing.List("task_instances")[next]["map_index"]
		if err := api.Copy(ctx, logs, remote.Medusa+instancePath(run, "log")+"&follow=true"); err != nil && !remote.Refused(err, http.StatusNotFound) {
			return err
		}
	}
	standing, err := remote.Poll(ctx, f.out, api, remote.Medusa+remote.RunPath(run), func(standing remote.Object) bool { return remote.StateOf(standing).Done() })
	if err == nil && f.out.WantsData() {
		err = f.out.PrintData(standing)
	}
	if err != nil || remote.StateOf(standing) == flow.Success {
		return err
	}
	if reason := standing.List("task_instances")[0].Child("reason"); reason != nil {
		return fmt.Errorf("%s failed: %s", run.Text("task_id"), remote.Shown(reason, "text"))
	}
	return console.ErrReported
}

func (f *family) streamCommands() []*cobra.Command {
	var conf cmdline.Conf
	start := remote.Command("start DAG_ID TASK_ID", "Start a streaming task, on the DAG's latest code", func(ctx context.Context, api *remote.Client, args []string) error {
		body, err := remote.ConfBody(conf, "conf", "conf")
		if err == nil {
			body, err = api.Call(ctx, http.MethodPost, taskPath(args, "start"), body)
		}
		if err != nil {
			return err
		}
		return f.out.Report(body, "Started; `medusa tasks logs --follow %s %s %s` shows its log.", args[0], args[1], body.Text("dag_run_id"))
	})
	conf.Add(start.Flags())
	return []*cobra.Command{
		start,
		remote.Command("stop DAG_ID TASK_ID", "Stop a streaming task", func(ctx context.Context, api *remote.Client, args []string) error {
			run, err := api.Call(ctx, http.MethodPost, taskPath(args, "stop"), remote.Object{})
			if err != nil {
				return err
			}
			return f.out.Report(run, "Stopped %s.", run.Text("dag_run_id"))
		}),
		remote.Command("list", "List the streams that have been started", func(ctx context.Context, api *remote.Client, _ []string) error {
			answer, err := api.Get(ctx, remote.Medusa+"/streams")
			if err != nil {
				return err
			}
			streams := answer.List("streams")
			for _, stream := range streams {
				stream["why"] = stream.Child("reason").Text("text")
			}
			return remote.PrintList(f.out, streams, "streams", "dag_id", "task_id", "dag_run_id", "state", "try_number", "why")
		}),
	}
}
