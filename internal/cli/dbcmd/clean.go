package dbcmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/retention"
)

// --tables takes the names of Airflow's tables.
var (
	// cleanedTables can be cleaned. Only task_log is not a table of Airflow's, which keeps logs in files.
	cleanedTables = []string{"dag_run", "task_log", "dag_version", "asset_event", "log"}
	// tablesOfRuns are removed together with dag_run.
	tablesOfRuns = strings.Fields("task_instance task_instance_history task_fail task_reschedule xcom rendered_task_instance_fields sla_miss")
	// tablesAbsent hold history that Medusa does not keep.
	tablesAbsent = strings.Fields("callback_request celery_taskmeta celery_tasksetmeta dag deadline import_error job session trigger")
)

// cleaner is the command `db clean`.
type cleaner struct {
	out                    *console.Console
	database               flagset.Database
	logBucket              flagset.LogBucket
	before                 cmdline.Time
	tables, only, excluded []string
	batch                  cmdline.Count
	dryRun, yes            bool
}

func (f *family) cleanCommand() *cobra.Command {
	c := &cleaner{out: f.out, batch: retention.DefaultBatch}
	cmd := &cobra.Command{
		Use:     "clean",
		Short:   "Remove old history that nothing needs, while Medusa runs",
		Example: "  medusa db clean --clean-before-timestamp 2026-01-01 --dry-run",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	c.database.Add(flags)
	c.logBucket.Add(flags)
	flags.StringVar(&c.database.SecretKey, "secret-key", "", "the database's key (default: a standalone's own)")
	flags.Var(&c.before, "clean-before-timestamp", "remove what is older than this date or time, which is UTC unless it has an offset")
	flags.StringSliceVarP(&c.tables, "tables", "t", cleanedTables, "what to remove; as in Airflow, log is the audit")
	flags.StringSliceVar(&c.only, "dag-ids", nil, "only what belongs to these DAGs")
	flags.StringSliceVar(&c.excluded, "exclude-dag-ids", nil, "only what belongs to DAGs other than these")
	flags.Var(&c.batch, "batch-size", "about how many task instances or other rows one transaction removes")
	flags.BoolVar(&c.dryRun, "dry-run", false, "count what would be removed, and remove nothing")
	flags.BoolVarP(&c.yes, "yes", "y", false, "do not ask first")
	flags.Bool("skip-archive", false, "accepted from Airflow: nothing is ever archived")
	flags.BoolP("verbose", "v", false, "accepted from Airflow: the counts are always printed")
	return cmd
}

// cleanReport is the result of `db clean`.
type cleanReport struct {
	DryRun bool `json:"dry_run"`
	retention.Cleaned
}

func (c *cleaner) run(ctx context.Context) (err error) {
	expiry, err := c.expiry()
	if err != nil {
		return err
	}
	s, err := c.database.OpenExisting(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := c.logBucket.Attach(s, c.out.Logger); err != nil {
		return err
	}
	// Every name must exist, because a misspelt exclusion would clean the DAG that it was meant to protect.
	for _, name := range slices.Concat(c.only, c.excluded) {
		if _, err := s.DAGs.Get(ctx, name); err != nil {
			return err
		}
	}
	if !c.yes && !c.dryRun {
		question := fmt.Sprintf("Remove history from before %s for good? Nothing is archived, and --dry-run counts it.", c.before.String())
		if err := c.out.Confirm(ctx, question); err != nil {
			return err
		}
	}
	done, err := s.Retention.Clean(ctx, expiry)
	if !c.out.WantsData() {
		c.print(done) // After an error, this shows what was removed before it.
		return err
	}
	if err != nil {
		return err
	}
	return c.out.PrintData(cleanReport{DryRun: c.dryRun, Cleaned: done})
}

// expiry checks the flags, and gives what they ask to remove.
func (c *cleaner) expiry() (retention.Expiry, error) {
	expiry := retention.Expiry{Batch: int(c.batch), DryRun: c.dryRun}
	if err := cmdline.Required("clean-before-timestamp", c.before.String(), "a date such as 2026-01-01"); err != nil {
		return expiry, err
	}
	if c.before.At.After(flow.Now()) {
		return expiry, errors.New("--clean-before-timestamp lies in the future; a time with no offset is UTC")
	}
	if err := c.chooseTables(&expiry); err != nil {
		return expiry, err
	}
	// An empty list is mostly a shell variable that was not set, and must not stand for every DAG.
	if c.only != nil && len(c.only) == 0 {
		return expiry, errors.New("--dag-ids is empty")
	}
	if c.excluded != nil && len(c.excluded) == 0 {
		return expiry, errors.New("--exclude-dag-ids is empty")
	}
	if len(c.only) > 0 || len(c.excluded) > 0 {
		expiry.DAGs = c.covers
	}
	return expiry, nil
}

func (c *cleaner) covers(dagID string) bool {
	chosen := c.only == nil || slices.Contains(c.only, dagID)
	return chosen && !slices.Contains(c.excluded, dagID)
}

// chooseTables sets the cut-off time of each kind of history that --tables names.
func (c *cleaner) chooseTables(expiry *retention.Expiry) error {
	cutoffs := map[string]*time.Time{
		"dag_run": &expiry.Runs, "task_log": &expiry.Logs, "dag_version": &expiry.Versions, "log": &expiry.Audit,
		"asset_event": &expiry.AssetEvents, "dataset_event": &expiry.AssetEvents,
	}
	var tables []string
	for _, table := range c.tables {
		tables = append(tables, strings.ToLower(strings.TrimSpace(table)))
	}
	for _, table := range tables {
		switch {
		case cutoffs[table] != nil:
			*cutoffs[table] = *c.before.At
		case slices.Contains(tablesAbsent, table):
			c.out.Logger.Warn("--tables " + table + " has no effect, as Medusa keeps no such history")
		case !slices.Contains(tablesOfRuns, table):
			return fmt.Errorf("--tables takes %s, and not %q", strings.Join(cleanedTables, ", "), table)
		case !slices.Contains(tables, "dag_run"):
			return fmt.Errorf("--tables %s is removed only with its runs; add dag_run", table)
		}
	}
	return nil
}

func (c *cleaner) print(done retention.Cleaned) {
	header := "REMOVED|COUNT"
	if c.dryRun {
		header = "WOULD REMOVE|COUNT"
	}
	c.out.Table(header, [][]any{
		{"runs", done.Runs}, {"task instances", done.Instances}, {"backfills", done.Backfills}, {"task logs", done.Logs},
		{"versions", done.Versions}, {"deploys", done.Deploys}, {"stored files", done.Files},
		{"asset events", done.AssetEvents}, {"audit entries", done.Audit},
	})
	if done.Objects > 0 {
		c.out.Printf("Deleted %s from the bucket.\n", console.Plural(done.Objects, "object"))
	}
	if done.Needed > 0 {
		c.out.Printf("Kept %s that other runs or a schedule may still need.\n", console.Plural(done.Needed, "older run"))
	}
}
