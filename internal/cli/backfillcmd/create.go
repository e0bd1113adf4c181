package backfillcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

// creator is the command `backfill create`.
type creator struct {
	out   *console.Console
	flags *pflag.FlagSet
	// request takes the flags that need no conversion.
	request    rest.BackfillRequest
	conf       string
	reprocess  cmdline.Choice
	activeRuns cmdline.Count
	wait       bool
}

func (f *family) createCommand() *cobra.Command {
	c := &creator{out: f.out, reprocess: cmdline.OneOf("none", "none", "failed", "completed"), activeRuns: rest.DefaultBackfillRuns}
	cmd := remote.Command("create [DAG_ID]", "Make runs for past periods", c.run)
	cmd.Example = "  medusa backfill create --dag-id dim_shop_daily --from-date 2026-12-01 --to-date 2026-12-07 --tasks extract,load"
	flags := cmd.Flags()
	c.flags = flags
	r := &c.request
	flags.StringVar(&r.DAGID, "dag-id", "", "the DAG")
	flags.StringVar(&r.FromDate, "from-date", "", "the first logical date, in the DAG's time zone")
	flags.StringVar(&r.ToDate, "to-date", "", "the last logical date; a day is taken whole")
	flags.StringVar(&c.conf, "dag-run-conf", "", "the runs' conf, as a JSON object")
	flags.Var(&c.reprocess, "reprocess-behavior", "which of the runs that exist to run again")
	flags.Var(&c.activeRuns, "max-active-runs", "how many of its runs of each DAG go at once")
	flags.BoolVar(&r.Backwards, "run-backwards", false, "run the latest period first")
	onLatest := flags.Bool("run-on-latest-version", true, "accepted from Airflow: a backfill always runs the latest code")
	flags.BoolVar(&r.Isolated, "isolated", false, "keep it apart from scheduled history, and count parents outside it as met")
	flags.StringSliceVar(&r.Tasks, "tasks", nil, "run only these tasks, in their order; implies --isolated")
	flags.BoolVar(&r.Downstream, "downstream", false, "also run all that depends on them, in other DAGs too")
	flags.BoolVar(&r.DryRun, "dry-run", false, "show what it would make, and make nothing")
	flags.BoolVar(&c.wait, "wait", false, "show its progress to the end, and exit with 1 unless it succeeds")
	cmd.PreRun = func(*cobra.Command, []string) {
		if !*onLatest {
			f.out.Tell("Warning: --run-on-latest-version=false has no effect; a backfill always runs the latest code.")
		}
	}
	return remote.Audited(cmd)
}

// completeRequest checks the flags, and adds those that need conversion. The argument DAG_ID wins over --dag-id.
func (c *creator) completeRequest(args []string) (rest.BackfillRequest, error) {
	request := c.request
	request.DAGID = cmp.Or(cmdline.Optional(args, 0), request.DAGID)
	if request.DAGID == "" || request.FromDate == "" || request.ToDate == "" {
		return request, errors.New("give --dag-id, --from-date and --to-date")
	}
	// An empty list is mostly a shell variable that was not set, and must not stand for every task.
	if c.flags.Changed("tasks") && len(request.Tasks) == 0 {
		return request, errors.New("--tasks is empty; leave it out to take them all")
	}
	for i, task := range request.Tasks {
		request.Tasks[i] = strings.TrimSpace(task)
	}
	request.Reprocess = flow.Reprocess(c.reprocess.Value)
	request.MaxActiveRuns = new(int(c.activeRuns))
	var err error
	request.Conf, err = cmdline.JSONObject("dag-run-conf", c.conf)
	return request, err
}

var runTable = remote.Table[rest.BackfillRun]{
	Header: "DAG_ID|DATE|ACTION|TASKS",
	Row: func(r rest.BackfillRun) []any {
		if r.Tasks == nil {
			return []any{r.DAGID, r.Date, r.Action, "all"}
		}
		return []any{r.DAGID, r.Date, r.Action, r.Tasks}
	},
}

func (c *creator) run(ctx context.Context, api *client.Client, args []string) error {
	request, err := c.completeRequest(args)
	if err != nil {
		return err
	}
	result, err := api.Backfills().Create(ctx, request)
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		c.out.Tell("Warning: %s.", console.Cell(warning))
	}
	runTable.Print(c.out, result.Runs)
	toRun := 0
	for _, run := range result.Runs {
		if run.Action != rest.ActionExists {
			toRun++
		}
	}
	runs := console.Plural(toRun, "run")
	if request.DryRun {
		return c.out.Report(remote.Data(result), "Would backfill %s.", runs)
	}
	id := remote.Value(result.ID)
	err = c.out.Report(remote.Data(result), "Backfill %d has %s; `medusa backfill show %[1]d` shows their progress.", id, runs)
	if err != nil || !c.wait {
		return err
	}
	return c.await(ctx, api, id)
}

func (c *creator) await(ctx context.Context, api *client.Client, id int64) error {
	var told string
	read := func() (rest.Backfill, error) { return api.Backfills().Progress(ctx, id) }
	backfill, err := remote.Poll(ctx, c.out.Logger, read, func(backfill rest.Backfill) bool {
		if progress := progressOf(backfill); progress != told {
			told = progress
			c.out.Tell("%s", progress)
		}
		return backfill.State != rest.BackfillRunning && backfill.State != rest.BackfillPaused
	})
	if err != nil {
		return fmt.Errorf("no longer waiting for backfill %d, which goes on: %w", id, err)
	}
	if backfill.State != rest.BackfillSucceeded {
		return fmt.Errorf("backfill %d ended as %s; `medusa backfill retry %[1]d` runs the rest again", id, backfill.State)
	}
	return nil
}
