package dagcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

var runTable = remote.Table[rest.Run]{
	Header: "DAG_RUN_ID|STATE|LOGICAL_DATE|START_DATE|END_DATE",
	Row:    func(r rest.Run) []any { return []any{r.ID, r.State, r.LogicalDate, r.StartedAt, r.EndedAt} },
}

func (f *family) listRunsCommand() *cobra.Command {
	const summary = "List a DAG's runs, newest first"
	var dates remote.DateRange
	var limit cmdline.Count
	var dagID string
	var noBackfill bool
	state := cmdline.OneOf("", "queued", "running", "success", "failed")
	cmd := remote.Command("list-runs [DAG_ID]", summary, func(ctx context.Context, api *client.Client, args []string) error {
		dagID = cmp.Or(cmdline.Optional(args, 0), dagID)
		if dagID == "" {
			return errors.New("give a DAG_ID; `medusa dags list` shows them")
		}
		first, last, err := dates.Of(ctx, api, dagID)
		if err != nil {
			return err
		}
		filter := client.RunFilter{From: first, To: last, OrderBy: remote.NewestFirst, Limit: int(limit)}
		if state.Value != "" {
			filter.States = []flow.State{flow.State(state.Value)}
		}
		if noBackfill {
			filter.Types = []flow.RunType{flow.RunScheduled, flow.RunManual, flow.RunAssetTriggered}
		}
		found, err := api.Runs().List(ctx, dagID, filter)
		if err != nil {
			return err
		}
		return runTable.List(f.out, withoutRepeats(found.Runs), "such runs")
	})
	dates.Add(cmd.Flags())
	cmd.Flags().StringVarP(&dagID, "dag-id", "d", "", "the DAG, as Airflow 2 takes it")
	cmd.Flags().BoolVar(&noBackfill, "no-backfill", false, "leave out the runs that backfills made")
	cmd.Flags().Var(&state, "state", "only runs in this state")
	cmd.Flags().Var(&limit, "limit", "only the newest N runs")
	return cmd
}

// withoutRepeats drops each run that was listed twice. That happens when a new run pushes it onto the next page.
func withoutRepeats(runs []rest.Run) (unique []rest.Run) {
	seen := map[client.RunKey]bool{}
	for _, run := range runs {
		key := remote.KeyOf(run)
		if !seen[key] {
			seen[key] = true
			unique = append(unique, run)
		}
	}
	return unique
}

func (f *family) triggerCommand() *cobra.Command {
	var confFlag cmdline.Conf
	var runID string
	var date cmdline.Time
	var wait bool
	cmd := remote.Command("trigger DAG_ID", "Start a run", func(ctx context.Context, api *client.Client, args []string) error {
		dagID := args[0]
		conf, err := confFlag.Object()
		if err != nil {
			return err
		}
		dag, err := api.DAGs().Get(ctx, dagID)
		if err != nil {
			return err
		}
		run, err := api.Runs().Trigger(ctx, dagID, rest.TriggerRequest{RunID: runID, LogicalDate: remote.OrNil(date.String()), Conf: conf})
		if err != nil {
			return err
		}
		if dag.Paused {
			f.out.Tell("DAG %s is paused, so the run waits for `medusa dags unpause %[1]s`.", dagID)
		}
		if wait {
			return f.awaitRun(ctx, api, remote.KeyOf(run))
		}
		return f.out.Report(remote.Data(run), "Triggered run %s of DAG %s.", run.ID, dagID)
	})
	cmd.Example = `  medusa dags trigger sales --conf '{"table": "orders"}' --wait`
	confFlag.Add(cmd.Flags())
	cmd.Flags().StringVarP(&runID, "run-id", "r", "", "the run's id")
	cmd.Flags().VarP(&date, "logical-date", "l", "the run's logical date")
	cmd.Flags().VarP(&date, "exec-date", "e", "the same, as Airflow 2 calls it")
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the run to end, and exit with 1 if it fails")
	return remote.Audited(cmd)
}

func (f *family) awaitRun(ctx context.Context, api *client.Client, key client.RunKey) error {
	f.out.Tell("Triggered run %s of DAG %s; waiting for its end.", key.RunID, key.DAGID)
	read := func() (rest.Run, error) { return api.Runs().Get(ctx, key) }
	run, err := remote.Poll(ctx, f.out.Logger, read, func(run rest.Run) bool { return run.State.Done() })
	if err != nil {
		return fmt.Errorf("no longer waiting for run %s, which was not stopped: %w", key.RunID, err)
	}
	if err := f.out.Report(remote.Data(run), "Run %s ended as %s.", run.ID, run.State); err != nil {
		return err
	}
	if run.State != flow.Success {
		f.out.Tell("`medusa tasks states-for-dag-run %s %s` says why.", key.DAGID, key.RunID)
		return console.ErrReported
	}
	return nil
}

func (f *family) runStateCommand() *cobra.Command {
	const summary = "Print a run's state"
	return remote.Command("state DAG_ID RUN_ID_OR_DATE", summary, func(ctx context.Context, api *client.Client, args []string) error {
		run, err := remote.FindRun(ctx, api, args[0], args[1])
		if err != nil {
			return err
		}
		return f.out.Report(remote.Data(run), "%s", run.State)
	})
}

func (f *family) stopRunCommand() *cobra.Command {
	const summary = "Fail a run: stop its running tasks, and skip those that have not started"
	cmd := remote.Command("stop DAG_ID RUN_ID_OR_DATE", summary, func(ctx context.Context, api *client.Client, args []string) error {
		run, err := remote.FindRun(ctx, api, args[0], args[1])
		if err != nil {
			return err
		}
		if run.State.Done() {
			return fmt.Errorf("run %q has already ended as %s", run.ID, run.State)
		}
		run, err = api.Runs().Patch(ctx, remote.KeyOf(run), rest.RunPatch{State: flow.Failed})
		if err != nil {
			return err
		}
		return f.out.Report(remote.Data(run), "Stopped run %s of DAG %s, which is now %s.", run.ID, args[0], run.State)
	})
	return remote.Audited(cmd)
}
