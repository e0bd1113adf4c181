package backfillcmd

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

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/flow"
)

func backfillPath(id string, below ...string) string {
	return remote.Medusa + remote.Path("backfills", id) + remote.Path(below...)
}

func (f *family) backfillCommands() []*cobra.Command {
	return []*cobra.Command{
		f.createBackfillCommand(),
		remote.Command("list", "List backfills with their progress", func(ctx context.Context, api *remote.Client, _ []string) error {
			backfills, err := api.All(ctx, remote.Medusa+"/backfills", "backfills")
			if err != nil {
				return err
			}
			for _, backfill := range backfills {
				backfill["progress"], backfill["from"], backfill["to"] = backfillProgress(backfill), backfill["from_date"], backfill["to_date"]
			}
			return remote.PrintList(f.out, backfills, "backfills", "id", "dag_id", "from", "to", "isolated", "state", "progress", "created_by")
		}),
		remote.Command("show ID", "Show each task instance of a backfill", func(ctx context.Context, api *remote.Client, args []string) error {
			return f.showBackfill(ctx, api, args[0])
		}),
		f.changeBackfillCommand("pause", "Start no more of a backfill's tasks", "Paused"),
		f.changeBackfillCommand("unpause", "Let a backfill go on", "Unpaused"),
		f.changeBackfillCommand("cancel", "Stop a backfill, with its running tasks", "Cancelled"),
		f.changeBackfillCommand("retry", "Run again what has failed in a backfill, or was cancelled", "Retrying"),
	}
}

type backfillFlags struct {
	dagID, from, to                               string
	tasks                                         []string
	conf                                          cmdline.Conf
	reprocess                                     cmdline.Choice
	activeRuns                                    cmdline.Count
	isolated, downstream, backwards, dryRun, wait bool
}

func (f *family) createBackfillCommand() *cobra.Command {
	opts := &backfillFlags{reprocess: cmdline.OneOf("none", "none", "failed", "completed"), activeRuns: 10}
	var cmd *cobra.Command
	cmd = remote.Command("create [DAG_ID]", "Make runs for past periods", func(ctx context.Context, api *remote.Client, args []string) error {
		opts.dagID = cmp.Or(cmdline.Optional(args, 0), opts.dagID)
		if opts.dagID == "" || opts.from == "" || opts.to == "" {
			return errors.New("give --dag-id, --from-date and --to-date")
		}
		if cmd.Flags().Changed("tasks") && len(opts.tasks) == 0 { // a shell variable that was not set must not take them all
			return errors.New("--tasks is empty; leave it out to take them all")
		}
		return f.createBackfill(ctx, api, opts)
	})
	cmd.Example = "  medusa backfill create --dag-id dim_shop_daily --from-date 2026-12-01 --to-date 2026-12-07 --tasks extract,load"
	flags := cmd.Flags()
	flags.StringVar(&opts.dagID, "dag-id", "", "the DAG")
	flags.StringVar(&opts.from, "from-date", "", "the first logical date, in the DAG's time zone")
	flags.StringVar(&opts.to, "to-date", "", "the last logical date; a day is taken whole")
	flags.StringVar((*string)(&opts.conf), "dag-run-conf", "", "the runs' conf, as a JSON object")
	flags.Var(&opts.reprocess, "reprocess-behavior", "which of the runs that exist to run again")
	flags.Var(&opts.activeRuns, "max-active-runs", "how many of its runs of each DAG go at once")
	flags.BoolVar(&opts.backwards, "run-backwards", false, "run the latest period first")
	flags.Bool("run-on-latest-version", true, "accepted from Airflow: a backfill always runs the latest code")
	flags.BoolVar(&opts.isolated, "isolated", false, "keep it apart from scheduled history, and count parents outside it as met")
	flags.StringSliceVar(&opts.tasks, "tasks", nil, "run only these tasks, in their order; implies --isolated")
	flags.BoolVar(&opts.downstream, "downstream", false, "also run all that depends on them, in other DAGs too")
	flags.BoolVar(&opts.dryRun, "dry-run", false, "show what it would make, and make nothing")
	flags.BoolVar(&opts.wait, "wait", false, "show its progress to the end, and exit with 1 unless it succeeds")
	cmd.PreRun = func(*cobra.Command, []string) {
		if latest, _ := flags.GetBool("run-on-latest-version"); !latest {
			f.out.Tell("Warning: --run-on-latest-version=false has no effect; a backfill always runs the latest code.")
		}
	}
	return cmd
}

func (f *family) createBackfill(ctx context.Context, api *remote.Client, opts *backfillFlags) error {
	body, err := remote.ConfBody(opts.conf, "dag-run-conf", "dag_run_conf")
	if err != nil {
		return err
	}
	for i := range opts.tasks {
		opts.tasks[i] = strings.TrimSpace(opts.tasks[i])
	}
	maps.Copy(body, remote.Object{
		"dag_id": opts.dagID, "from_date": opts.from, "to_date": opts.to, "tasks": opts.tasks, "isolated": opts.isolated, "downstream": opts.downstream,
		"reprocess_behavior": opts.reprocess.Value, "max_active_runs": int(opts.activeRuns), "run_backwards": opts.backwards, "dry_run": opts.dryRun,
	})
	answer, err := api.Call(ctx, http.MethodPost, remote.Medusa+"/backfills", body)
	if err != nil {
		return err
	}
	warnings, _ := answer["warnings"].([]any)
	for _, warning := range warnings {
		f.out.Tell("Warning: %s.", console.Cell(warning))
	}
	runs := answer.List("runs")
	if !f.out.WantsData() {
		for _, run := range runs {
			if run["tasks"] == nil {
				run["tasks"] = "all"
			}
		}
		remote.ObjectTable(f.out, runs, "dag_id", "date", "action", "tasks")
	}
	made := console.Plural(len(slices.DeleteFunc(runs, func(run remote.Object) bool { return run.Text("action") == "exists" })), "run")
	if opts.dryRun {
		return f.out.Report(answer, "Would backfill %s.", made)
	}
	if err := f.out.Report(answer, "Backfill %s has %s; `medusa backfill show %[1]s` shows their progress.", answer.Text("id"), made); err != nil || !opts.wait {
		return err
	}
	return f.awaitBackfill(ctx, api, answer.Text("id"))
}

func backfillProgress(backfill remote.Object) string {
	runs := backfill.Child("runs")
	done := runs.Number("success") + runs.Number("failed")
	text := fmt.Sprintf("%d of %s done", done, console.Plural(done+runs.Number("queued")+runs.Number("running"), "run"))
	if failed := runs.Number("failed"); failed > 0 {
		text += ", " + strconv.Itoa(failed) + " failed"
	}
	return text
}

func (f *family) awaitBackfill(ctx context.Context, api *remote.Client, id string) error {
	var told string
	backfill, err := remote.Poll(ctx, f.out, api, backfillPath(id)+"?task_instances=false", func(backfill remote.Object) bool {
		if progress := backfillProgress(backfill); progress != told {
			told = progress
			f.out.Tell("%s", progress)
		}
		return backfill.Text("state") != "running" && backfill.Text("state") != "paused"
	})
	if err != nil {
		return fmt.Errorf("no longer waiting for backfill %s, which goes on: %w", id, err)
	}
	if remote.StateOf(backfill) != flow.Success {
		return fmt.Errorf("backfill %s ended as %s; `medusa backfill retry %[1]s` runs the rest again", id, backfill.Text("state"))
	}
	return nil
}

func (f *family) showBackfill(ctx context.Context, api *remote.Client, id string) error {
	backfill, err := api.Get(ctx, backfillPath(id))
	if err != nil {
		return err
	}
	if !f.out.WantsData() {
		var rows [][]any
		for _, instance := range backfill.List("task_instances") {
			state := remote.StateName(instance)
			why := instance.Child("reason").Text("text")
			if !instance.Is("selected") {
				state, why = "not selected", ""
			}
			rows = append(rows, []any{instance["dag_id"], instance["date"], remote.InstanceTitle(instance), state, why})
		}
		f.out.Table("DAG|DATE|TASK|STATE|WHY", rows)
	}
	return f.out.Report(backfill, "Backfill %s: %s, %s.", id, backfill.Text("state"), backfillProgress(backfill))
}

func (f *family) changeBackfillCommand(change, summary, verb string) *cobra.Command {
	return remote.Command(change+" ID", summary, func(ctx context.Context, api *remote.Client, args []string) error {
		answer, err := api.Call(ctx, http.MethodPost, backfillPath(args[0], change), remote.Object{})
		if err != nil {
			return err
		}
		if !f.out.WantsData() {
			remote.ObjectTable(f.out, answer.List("task_instances"), remote.DatedFields...)
		}
		return f.out.Report(answer, "%s backfill %s.", verb, args[0])
	})
}
