package taskcmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

// listedStream is a streaming task, with its reason in words.
type listedStream struct {
	rest.DatedInstance
	Why string `json:"why"`
}

var streamTable = remote.Table[listedStream]{
	Header: "DAG_ID|TASK_ID|DAG_RUN_ID|STATE|TRY_NUMBER|WHY",
	Row: func(s listedStream) []any {
		return []any{s.DAGID, console.TaskTitle(s.TaskID, s.MapIndex), s.RunID, s.State, s.TryNumber, s.Why}
	},
}

func (f *family) streamCommands() []*cobra.Command {
	return []*cobra.Command{
		f.startStreamCommand(),
		remote.Audited(remote.Command("stop DAG_ID TASK_ID", "Stop a streaming task", f.stopStream)),
		remote.Command("list", "List the streams that have been started", f.listStreams),
	}
}

func (f *family) startStreamCommand() *cobra.Command {
	const summary = "Start a streaming task, on the DAG's latest code"
	var confFlag cmdline.Conf
	cmd := remote.Command("start DAG_ID TASK_ID", summary, func(ctx context.Context, api *client.Client, args []string) error {
		conf, err := confFlag.Object()
		if err != nil {
			return err
		}
		run, err := api.AdHoc().StartStream(ctx, args[0], args[1], rest.StreamRequest{Conf: conf})
		if err != nil {
			return err
		}
		return f.out.Report(remote.Data(run), "Started; `medusa tasks logs --follow %s %s %s` shows its log.", run.DAGID, run.TaskID, run.RunID)
	})
	confFlag.Add(cmd.Flags())
	return remote.Audited(cmd)
}

func (f *family) stopStream(ctx context.Context, api *client.Client, args []string) error {
	run, err := api.AdHoc().StopStream(ctx, args[0], args[1])
	if err != nil {
		return err
	}
	return f.out.Report(remote.Data(run), "Stopped %s.", run.RunID)
}

func (f *family) listStreams(ctx context.Context, api *client.Client, _ []string) error {
	found, err := api.AdHoc().Streams(ctx)
	if err != nil {
		return err
	}
	var streams []listedStream
	for _, stream := range found.Streams {
		streams = append(streams, listedStream{DatedInstance: stream, Why: remote.Value(stream.Reason).Text})
	}
	return streamTable.List(f.out, streams, "streams")
}
