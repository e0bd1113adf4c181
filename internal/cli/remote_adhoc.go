package cli

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/flow"
)

func taskPath(args []string, action string) string {
	return remote.Medusa + dagPath(args[0]) + remote.Path("tasks", args[1], action)
}

// body gives a request that has the conf under a name, if there is one.
func (c confFlag) body(flag, name string) (remote.Object, error) {
	if c == "" {
		return remote.Object{}, nil
	}
	text, err := jsonObject(flag, string(c))
	return remote.Object{name: text}, err
}

func (a *app) runTaskCommand() *cobra.Command {
	var conf confFlag
	var detach bool
	cmd := a.remoteCommand("run DAG_ID TASK_ID [DATE]", "Run one task now, alone, on its real queue", func(ctx context.Context, api *remote.Client, args []string) error {
		body, err := conf.body("conf", "conf")
		if err != nil {
			return err
		}
		body["date"] = optional(args, 2)
		run, err := api.Call(ctx, http.MethodPost, taskPath(args, "run"), body)
		if err != nil {
			return err
		}
		if detach {
			return a.report(run, "Started %s.", run.Text("dag_run_id"))
		}
		a.tell("Started %s; `medusa tasks logs %s %s %[1]s` keeps its log.", run.Text("dag_run_id"), args[0], args[1])
		err = a.followAdHoc(ctx, api, run)
		if ctx.Err() != nil {
			return fmt.Errorf("the task runs on; `medusa dags stop %s %s` stops it", args[0], run.Text("dag_run_id"))
		}
		return err
	})
	cmd.Long = `Run one task now, with no dependencies and no retries, and print its log. History is not changed. DATE is the local
date of the logical date, by default that of the latest period. The exit status is 1 if the task fails.`
	cmd.Example = "  medusa tasks run dim_shop_daily clean 2026-12-24"
	conf.add(cmd.Flags())
	cmd.Flags().BoolVar(&detach, "detach", false, "do not wait for it")
	return cmd
}

// followAdHoc prints the log of each instance in turn, since a mapped task has several.
func (a *app) followAdHoc(ctx context.Context, api *remote.Client, run remote.Object) error {
	logs, told := a.stdout, ""
	if a.wantsData() {
		logs = a.stderr
	}
	var standing remote.Object
	for next := 0; next == 0 || next < len(standing.List("task_instances")); next++ {
		var err error
		standing, err = a.poll(ctx, api, remote.Medusa+runPath(run), func(standing remote.Object) bool {
			instance := standing.List("task_instances")[next]
			if text := instance.Child("reason").Text("text"); text != told && text != "" && !stateOf(instance).Done() {
				told = text
				a.tell("Waiting: %s", cell(text))
			}
			return stateOf(instance).Done() || stateOf(instance) == flow.Running
		})
		if err != nil {
			return err
		}
		run["map_index"] = standing.List("task_instances")[next]["map_index"]
		if err := api.Copy(ctx, logs, remote.Medusa+instancePath(run, "log")+"&follow=true"); err != nil && !remote.Refused(err, http.StatusNotFound) {
			return err
		}
	}
	standing, err := a.poll(ctx, api, remote.Medusa+runPath(run), func(standing remote.Object) bool { return stateOf(standing).Done() })
	if err == nil && a.wantsData() {
		err = a.printData(standing)
	}
	if err != nil || stateOf(standing) == flow.Success {
		return err
	}
	if reason := standing.List("task_instances")[0].Child("reason"); reason != nil {
		return fmt.Errorf("%s failed: %s", run.Text("task_id"), shown(reason, "text"))
	}
	return errReported
}

func (a *app) streamCommands() []*cobra.Command {
	var conf confFlag
	start := a.remoteCommand("start DAG_ID TASK_ID", "Start a streaming task, on the DAG's latest code", func(ctx context.Context, api *remote.Client, args []string) error {
		body, err := conf.body("conf", "conf")
		if err == nil {
			body, err = api.Call(ctx, http.MethodPost, taskPath(args, "start"), body)
		}
		if err != nil {
			return err
		}
		return a.report(body, "Started; `medusa tasks logs --follow %s %s %s` shows its log.", args[0], args[1], body.Text("dag_run_id"))
	})
	conf.add(start.Flags())
	return []*cobra.Command{
		start,
		a.remoteCommand("stop DAG_ID TASK_ID", "Stop a streaming task", func(ctx context.Context, api *remote.Client, args []string) error {
			run, err := api.Call(ctx, http.MethodPost, taskPath(args, "stop"), remote.Object{})
			if err != nil {
				return err
			}
			return a.report(run, "Stopped %s.", run.Text("dag_run_id"))
		}),
		a.remoteCommand("list", "List the streams that have been started", func(ctx context.Context, api *remote.Client, _ []string) error {
			answer, err := api.Get(ctx, remote.Medusa+"/streams")
			if err != nil {
				return err
			}
			streams := answer.List("streams")
			for _, stream := range streams {
				stream["why"] = stream.Child("reason").Text("text")
			}
			return a.printList(streams, "streams", "dag_id", "task_id", "dag_run_id", "state", "try_number", "why")
		}),
	}
}
