package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/flow"
)

func runPath(run remote.Object) string {
	return dagPath(run.Text("dag_id")) + remote.Path("dagRuns", run.Text("dag_run_id"))
}

func stateOf(object remote.Object) flow.State { return flow.State(object.Text("state")) }

// findRun takes a run's id or the local date of its logical date.
func findRun(ctx context.Context, api *remote.Client, dagID, idOrDate string) (remote.Object, error) {
	zone, err := zoneOf(ctx, api, dagID)
	if err != nil {
		return nil, err
	}
	runs := remote.Airflow + dagPath(dagID) + "/dagRuns"
	run, err := api.Get(ctx, runs+remote.Path(idOrDate))
	if !remote.Refused(err, http.StatusNotFound) {
		return run, err
	}
	if first, last, err := (dateRange{idOrDate, idOrDate}).in(zone); err == nil {
		found, err := api.List(ctx, runs, "dag_runs", url.Values{"logical_date_gte": {first}, "logical_date_lte": {last}}, 2)
		switch matches := found.List("dag_runs"); {
		case err != nil:
			return nil, err
		case len(matches) == 1:
			return matches[0], nil
		case len(matches) > 1:
			return nil, fmt.Errorf("DAG %q has several runs on %s; add the time in %s, or give the run's id", dagID, idOrDate, zone)
		}
	}
	return nil, fmt.Errorf("DAG %q has no run with the id or logical date %q (in %s); `medusa dags list-runs %[1]s` shows its runs", dagID, idOrDate, zone)
}

// withoutBlanks leaves out of a request the flags that were not given.
func withoutBlanks(body remote.Object) remote.Object {
	for name, value := range body {
		if text, isText := value.(string); isText && text == "" {
			delete(body, name)
		}
	}
	return body
}

func (a *app) listRunsCommand() *cobra.Command {
	var dates dateRange
	var limit count
	state := choice{"", []string{"queued", "running", "success", "failed"}}
	var dagID string
	var noBackfill bool
	cmd := a.remoteCommand("list-runs [DAG_ID]", "List a DAG's runs, newest first", func(ctx context.Context, api *remote.Client, args []string) error {
		dagID = cmp.Or(optional(args, 0), dagID)
		if dagID == "" {
			return errors.New("give a DAG_ID; `medusa dags list` shows them")
		}
		first, last, err := dates.of(ctx, api, dagID)
		if err != nil {
			return err
		}
		query := url.Values{"order_by": {"-run_after"}}
		for name, value := range map[string]string{"state": state.value, "logical_date_gte": first, "logical_date_lte": last} {
			if value != "" {
				query.Set(name, value)
			}
		}
		if noBackfill {
			query["run_type"] = []string{"scheduled", "manual", "asset_triggered"}
		}
		found, err := api.List(ctx, remote.Airflow+dagPath(dagID)+"/dagRuns", "dag_runs", query, int(limit))
		if err != nil {
			return err
		}
		seen := map[string]bool{} // a run that is made meanwhile pushes another onto the next page
		runs := slices.DeleteFunc(found.List("dag_runs"), func(run remote.Object) bool {
			again := seen[runPath(run)]
			seen[runPath(run)] = true
			return again
		})
		return a.printList(runs, "such runs", "dag_run_id", "state", "logical_date", "start_date", "end_date")
	})
	dates.add(cmd.Flags())
	cmd.Flags().StringVarP(&dagID, "dag-id", "d", "", "the DAG, as Airflow 2 takes it")
	cmd.Flags().BoolVar(&noBackfill, "no-backfill", false, "leave out the runs that backfills made")
	cmd.Flags().Var(&state, "state", "only runs in this state")
	cmd.Flags().Var(&limit, "limit", "only the newest N runs")
	return cmd
}

func (a *app) triggerCommand() *cobra.Command {
	var (
		conf  confFlag
		runID string
		date  moment
		wait  bool
	)
	cmd := a.remoteCommand("trigger DAG_ID", "Start a run", func(ctx context.Context, api *remote.Client, args []string) error {
		body := withoutBlanks(remote.Object{"dag_run_id": runID, "logical_date": date.String()})
		if conf != "" {
			text, err := jsonObject("conf", string(conf))
			if err != nil {
				return err
			}
			body["conf"] = text
		}
		dag, err := api.Get(ctx, remote.Airflow+dagPath(args[0]))
		if err != nil {
			return err
		}
		run, err := api.Call(ctx, http.MethodPost, remote.Airflow+dagPath(args[0])+"/dagRuns", body)
		if err != nil {
			return err
		}
		if dag.Is("is_paused") {
			a.tell("DAG %s is paused, so the run waits for `medusa dags unpause %[1]s`.", args[0])
		}
		if wait {
			return a.awaitRun(ctx, api, run)
		}
		return a.report(run, "Triggered run %s of DAG %s.", run.Text("dag_run_id"), args[0])
	})
	cmd.Example = `  medusa dags trigger sales --conf '{"table": "orders"}' --wait`
	conf.add(cmd.Flags())
	cmd.Flags().StringVarP(&runID, "run-id", "r", "", "the run's id")
	cmd.Flags().VarP(&date, "logical-date", "l", "the run's logical date")
	cmd.Flags().VarP(&date, "exec-date", "e", "the same, as Airflow 2 calls it")
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the run to end, and exit with 1 if it fails")
	return cmd
}

// jsonObject checks a flag's JSON, and keeps the order of its keys. The error does not quote it, as it may hold a secret.
func jsonObject(flag, text string) (json.RawMessage, error) {
	raw := json.RawMessage(strings.TrimPrefix(text, "\uFEFF"))
	if _, ok := remote.Parse(raw); !ok {
		return nil, fmt.Errorf(`--%s must be a JSON object in the shell's quotes, such as '{"day": "monday"}'`, flag)
	}
	return raw, nil
}

func (a *app) awaitRun(ctx context.Context, api *remote.Client, run remote.Object) error {
	dagID := run.Text("dag_id")
	runID := run.Text("dag_run_id")
	a.tell("Triggered run %s of DAG %s; waiting for its end.", runID, dagID)
	run, err := a.poll(ctx, api, remote.Airflow+runPath(run), func(run remote.Object) bool { return stateOf(run).Done() })
	if err != nil {
		return fmt.Errorf("no longer waiting for run %s, which was not stopped: %w", runID, err)
	}
	if err := a.report(run, "Run %s ended as %s.", runID, stateOf(run)); err != nil || stateOf(run) == flow.Success {
		return err
	}
	a.tell("`medusa tasks states-for-dag-run %s %s` says why.", dagID, runID)
	return errReported
}

func (a *app) runStateCommand() *cobra.Command {
	return a.remoteCommand("state DAG_ID RUN_ID_OR_DATE", "Print a run's state", func(ctx context.Context, api *remote.Client, args []string) error {
		run, err := findRun(ctx, api, args[0], args[1])
		if err != nil {
			return err
		}
		return a.report(run, "%s", stateOf(run))
	})
}

func (a *app) stopRunCommand() *cobra.Command {
	const summary = "Fail a run: stop its running tasks, and skip those that have not started"
	return a.remoteCommand("stop DAG_ID RUN_ID_OR_DATE", summary, func(ctx context.Context, api *remote.Client, args []string) error {
		run, err := findRun(ctx, api, args[0], args[1])
		if err != nil {
			return err
		}
		if stateOf(run).Done() {
			return fmt.Errorf("run %q has already ended as %s", run.Text("dag_run_id"), stateOf(run))
		}
		run, err = api.Call(ctx, http.MethodPatch, remote.Airflow+runPath(run), remote.Object{"state": flow.Failed})
		if err != nil {
			return err
		}
		return a.report(run, "Stopped run %s of DAG %s, which is now %s.", run.Text("dag_run_id"), args[0], stateOf(run))
	})
}
