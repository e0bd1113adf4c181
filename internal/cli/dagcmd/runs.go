package dagcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/flow"
)

func (f *family) listRunsCommand() *cobra.Command {
	var dates remote.DateRange
	var limit cmdline.Count
	state := cmdline.OneOf("", "queued", "running", "success", "failed")
	var dagID string
	var noBackfill bool
	cmd := remote.Command("list-runs [DAG_ID]", "List a DAG's runs, newest first", func(ctx context.Context, api *remote.Client, args []string) error {
		dagID = cmp.Or(cmdline.Optional(args, 0), dagID)
		if dagID == "" {
			return errors.New("give a DAG_ID; `medusa dags list` shows them")
		}
		first, last, err := dates.Of(ctx, api, dagID)
		if err != nil {
			return err
		}
		query := url.Values{"order_by": {"-run_after"}}
		for name, value := range map[string]string{"state": state.Value, "logical_date_gte": first, "logical_date_lte": last} {
			if value != "" {
				query.Set(name, value)
			}
		}
		if noBackfill {
			query["run_type"] = []string{"scheduled", "manual", "asset_triggered"}
		}
		found, err := api.List(ctx, remote.Airflow+remote.DAGPath(dagID)+"/dagRuns", "dag_runs", query, int(limit))
		if err != nil {
			return err
		}
		seen := map[string]bool{} // a run that is made meanwhile pushes another onto the next page
		runs := slices.DeleteFunc(found.List("dag_runs"), func(run remote.Object) bool {
			again := seen[remote.RunPath(run)]
			seen[remote.RunPath(run)] = true
			return again
		})
		return remote.PrintList(f.out, runs, "such runs", "dag_run_id", "state", "logical_date", "start_date", "end_date")
	})
	dates.Add(cmd.Flags())
	cmd.Flags().StringVarP(&dagID, "dag-id", "d", "", "the DAG, as Airflow 2 takes it")
	cmd.Flags().BoolVar(&noBackfill, "no-backfill", false, "leave out the runs that backfills made")
	cmd.Flags().Var(&state, "state", "only runs in this state")
	cmd.Flags().Var(&limit, "limit", "only the newest N runs")
	return cmd
}

func (f *family) triggerCommand() *cobra.Command {
	var (
		conf  cmdline.Conf
		runID string
		date  cmdline.Time
		wait  bool
	)
	cmd := remote.Command("trigger DAG_ID", "Start a run", func(ctx context.Context, api *remote.Client, args []string) error {
		body := remote.WithoutBlanks(remote.Object{"dag_run_id": runID, "logical_date": date.String()})
		if conf != "" {
			text, err := cmdline.JSONObject("conf", string(conf))
			if err != nil {
				return err
			}
			body["conf"] = text
		}
		dag, err := api.Get(ctx, remote.Airflow+remote.DAGPath(args[0]))
		if err != nil {
			return err
		}
		run, err := api.Call(ctx, http.MethodPost, remote.Airflow+remote.DAGPath(args[0])+"/dagRuns", body)
		if err != nil {
			return err
		}
		if dag.Is("is_paused") {
			f.out.Tell("DAG %s is paused, so the run waits for `medusa dags unpause %[1]s`.", args[0])
		}
		if wait {
			return f.awaitRun(ctx, api, run)
		}
		return f.out.Report(run, "Triggered run %s of DAG %s.", run.Text("dag_run_id"), args[0])
	})
	cmd.Example = `  medusa dags trigger sales --conf '{"table": "orders"}' --wait`
	conf.Add(cmd.Flags())
	cmd.Flags().StringVarP(&runID, "run-id", "r", "", "the run's id")
	cmd.Flags().VarP(&date, "logical-date", "l", "the run's logical date")
	cmd.Flags().VarP(&date, "exec-date", "e", "the same, as Airflow 2 calls it")
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the run to end, and exit with 1 if it fails")
	return cmd
}

func (f *family) awaitRun(ctx context.Context, api *remote.Client, run remote.Object) error {
	dagID := run.Text("dag_id")
	runID := run.Text("dag_run_id")
	f.out.Tell("Triggered run %s of DAG %s; waiting for its end.", runID, dagID)
	run, err := remote.Poll(ctx, f.out, api, remote.Airflow+remote.RunPath(run), func(run remote.Object) bool { return remote.StateOf(run).Done() })
	if err != nil {
		return fmt.Errorf("no longer waiting for run %s, which was not stopped: %w", runID, err)
	}
	if err := f.out.Report(run, "Run %s ended as %s.", runID, remote.StateOf(run)); err != nil || remote.StateOf(run) == flow.Success {
		return err
	}
	f.out.Tell("`medusa tasks states-for-dag-run %s %s` says why.", dagID, runID)
	return console.ErrReported
}

func (f *family) runStateCommand() *cobra.Command {
	return remote.Command("state DAG_ID RUN_ID_OR_DATE", "Print a run's state", func(ctx context.Context, api *remote.Client, args []string) error {
		run, err := remote.FindRun(ctx, api, args[0], args[1])
		if err != nil {
			return err
		}
		return f.out.Report(run, "%s", remote.StateOf(run))
	})
}

func (f *family) stopRunCommand() *cobra.Command {
	const summary = "Fail a run: stop its running tasks, and skip those that have not started"
	return remote.Command("stop DAG_ID RUN_ID_OR_DATE", summary, func(ctx context.Context, api *remote.Client, args []string) error {
		run, err := remote.FindRun(ctx, api, args[0], args[1])
		if err != nil {
			return err
		}
		if remote.StateOf(run).Done() {
			return fmt.Errorf("run %q has already ended as %s", run.Text("dag_run_id"), remote.StateOf(run))
		}
		run, err = api.Call(ctx, http.MethodPatch, remote.Airflow+remote.RunPath(run), remote.Object{"state": flow.Failed})
		if err != nil {
			return err
		}
		return f.out.Report(run, "Stopped run %s of DAG %s, which is now %s.", run.Text("dag_run_id"), args[0], remote.StateOf(run))
	})
}
