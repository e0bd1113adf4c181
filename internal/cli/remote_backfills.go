package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/flow"
)

func backfillPath(id string, below ...string) string {
	return remote.Medusa + remote.Path("backfills", id) + remote.Path(below...)
}

func (a *app) backfillCommands() []*cobra.Command {
	return []*cobra.Command{
		a.createBackfillCommand(),
		a.remoteCommand("list", "List backfills with their progress", func(ctx context.Context, api *remote.Client, _ []string) error {
			backfills, err := api.All(ctx, remote.Medusa+"/backfills", "backfills")
			if err != nil {
				return err
			}
			for _, backfill := range backfills {
				backfill["progress"], backfill["from"], backfill["to"] = backfillProgress(backfill), backfill["from_date"], backfill["to_date"]
			}
			return a.printList(backfills, "backfills", "id", "dag_id", "from", "to", "isolated", "state", "progress", "created_by")
		}),
		a.remoteCommand("show ID", "Show each task instance of a backfill", func(ctx context.Context, api *remote.Client, args []string) error {
			return a.showBackfill(ctx, api, args[0])
		}),
		a.changeBackfillCommand("pause", "Start no more of a backfill's tasks", "Paused"),
		a.changeBackfillCommand("unpause", "Let a backfill go on", "Unpaused"),
		a.changeBackfillCommand("cancel", "Stop a backfill, with its running tasks", "Cancelled"),
		a.changeBackfillCommand("retry", "Run again what has failed in a backfill, or was cancelled", "Retrying"),
	}
}

type backfillFlags struct {
	dagID, from, to                               string
	tasks                                         []string
	conf                                          confFlag
	reprocess                                     choice
	activeRuns                                    count
	isolated, downstream, backwards, dryRun, wait bool
}

func (a *app) createBackfillCommand() *cobra.Command {
	f := &backfillFlags{reprocess: choice{"none", []string{"none", "failed", "completed"}}, activeRuns: 10}
	var cmd *cobra.Command
	cmd = a.remoteCommand("create [DAG_ID]", "Make runs for past periods", func(ctx context.Context, api *remote.Client, args []string) error {
		f.dagID = cmp.Or(optional(args, 0), f.dagID)
		if f.dagID == "" || f.from == "" || f.to == "" {
			return errors.New("give --dag-id, --from-date and --to-date")
		}
		if cmd.Flags().Changed("tasks") && len(f.tasks) == 0 { // a shell variable that was not set must not take them all
			return errors.New("--tasks is empty; leave it out to take them all")
		}
		return a.createBackfill(ctx, api, f)
	})
	cmd.Example = "  medusa backfill create --dag-id dim_shop_daily --from-date 2026-12-01 --to-date 2026-12-07 --tasks extract,load"
	flags := cmd.Flags()
	flags.StringVar(&f.dagID, "dag-id", "", "the DAG")
	flags.StringVar(&f.from, "from-date", "", "the first logical date, in the DAG's time zone")
	flags.StringVar(&f.to, "to-date", "", "the last logical date; a day is taken whole")
	flags.StringVar((*string)(&f.conf), "dag-run-conf", "", "the runs' conf, as a JSON object")
	flags.Var(&f.reprocess, "reprocess-behavior", "which of the runs that exist to run again")
	flags.Var(&f.activeRuns, "max-active-runs", "how many of its runs of each DAG go at once")
	flags.BoolVar(&f.backwards, "run-backwards", false, "run the latest period first")
	flags.Bool("run-on-latest-version", true, "accepted from Airflow: a backfill always runs the latest code")
	flags.BoolVar(&f.isolated, "isolated", false, "keep it apart from scheduled history, and count parents outside it as met")
	flags.StringSliceVar(&f.tasks, "tasks", nil, "run only these tasks, in their order; implies --isolated")
	flags.BoolVar(&f.downstream, "downstream", false, "also run all that depends on them, in other DAGs too")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show what it would make, and make nothing")
	flags.BoolVar(&f.wait, "wait", false, "show its progress to the end, and exit with 1 unless it succeeds")
	cmd.PreRun = func(*cobra.Command, []string) {
		if latest, _ := flags.GetBool("run-on-latest-version"); !latest {
			a.tell("Warning: --run-on-latest-version=false has no effect; a backfill always runs the latest code.")
		}
	}
	return cmd
}

func (a *app) createBackfill(ctx context.Context, api *remote.Client, f *backfillFlags) error {
	body, err := f.conf.body("dag-run-conf", "dag_run_conf")
	if err != nil {
		return err
	}
	for i := range f.tasks {
		f.tasks[i] = strings.TrimSpace(f.tasks[i])
	}
	maps.Copy(body, remote.Object{
		"dag_id": f.dagID, "from_date": f.from, "to_date": f.to, "tasks": f.tasks, "isolated": f.isolated, "downstream": f.downstream,
		"reprocess_behavior": f.reprocess.value, "max_active_runs": int(f.activeRuns), "run_backwards": f.backwards, "dry_run": f.dryRun,
	})
	answer, err := api.Call(ctx, http.MethodPost, remote.Medusa+"/backfills", body)
	if err != nil {
		return err
	}
	warnings, _ := answer["warnings"].([]any)
	for _, warning := range warnings {
		a.tell("Warning: %s.", cell(warning))
	}
	runs := answer.List("runs")
	if !a.wantsData() {
		for _, run := range runs {
			if run["tasks"] == nil {
				run["tasks"] = "all"
			}
		}
		a.objectTable(runs, "dag_id", "date", "action", "tasks")
	}
	made := plural(len(slices.DeleteFunc(runs, func(run remote.Object) bool { return run.Text("action") == "exists" })), "run")
	if f.dryRun {
		return a.report(answer, "Would backfill %s.", made)
	}
	if err := a.report(answer, "Backfill %s has %s; `medusa backfill show %[1]s` shows their progress.", answer.Text("id"), made); err != nil || !f.wait {
		return err
	}
	return a.awaitBackfill(ctx, api, answer.Text("id"))
}

func backfillProgress(backfill remote.Object) string {
	runs := backfill.Child("runs")
	done := runs.Number("success") + runs.Number("failed")
	text := fmt.Sprintf("%d of %s done", done, plural(done+runs.Number("queued")+runs.Number("running"), "run"))
	if failed := runs.Number("failed"); failed > 0 {
		text += ", " + strconv.Itoa(failed) + " failed"
	}
	return text
}

func (a *app) awaitBackfill(ctx context.Context, api *remote.Client, id string) error {
	var told string
	backfill, err := a.poll(ctx, api, backfillPath(id)+"?task_instances=false", func(backfill remote.Object) bool {
		if progress := backfillProgress(backfill); progress != told {
			told = progress
			a.tell("%s", progress)
		}
		return backfill.Text("state") != "running" && backfill.Text("state") != "paused"
	})
	if err != nil {
		return fmt.Errorf("no longer waiting for backfill %s, which goes on: %w", id, err)
	}
	if stateOf(backfill) != flow.Success {
		return fmt.Errorf("backfill %s ended as %s; `medusa backfill retry %[1]s` runs the rest again", id, backfill.Text("state"))
	}
	return nil
}

func (a *app) showBackfill(ctx context.Context, api *remote.Client, id string) error {
	backfill, err := api.Get(ctx, backfillPath(id))
	if err != nil {
		return err
	}
	if !a.wantsData() {
		var rows [][]any
		for _, instance := range backfill.List("task_instances") {
			state := stateName(instance)
			why := instance.Child("reason").Text("text")
			if !instance.Is("selected") {
				state, why = "not selected", ""
			}
			rows = append(rows, []any{instance["dag_id"], instance["date"], instanceTitle(instance), state, why})
		}
		a.table("DAG|DATE|TASK|STATE|WHY", rows)
	}
	return a.report(backfill, "Backfill %s: %s, %s.", id, backfill.Text("state"), backfillProgress(backfill))
}

func (a *app) changeBackfillCommand(change, summary, verb string) *cobra.Command {
	return a.remoteCommand(change+" ID", summary, func(ctx context.Context, api *remote.Client, args []string) error {
		answer, err := api.Call(ctx, http.MethodPost, backfillPath(args[0], change), remote.Object{})
		if err != nil {
			return err
		}
		if !a.wantsData() {
			a.objectTable(answer.List("task_instances"), datedFields...)
		}
		return a.report(answer, "%s backfill %s.", verb, args[0])
	})
}
