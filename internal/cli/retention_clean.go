package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
)

// Airflow's names for what is cleaned, and task_log, which it keeps in files.
var (
	cleanedTables = []string{"dag_run", "task_log", "dag_version", "asset_event", "log"}
	tablesOfRuns  = strings.Fields("task_instance task_instance_history task_fail task_reschedule xcom rendered_task_instance_fields sla_miss")
	tablesAbsent  = strings.Fields("callback_request celery_taskmeta celery_tasksetmeta dag deadline import_error job session trigger")
)

type cleanFlags struct {
	databaseFlags
	before                 moment
	tables, only, excluded []string
	batch                  count
	dryRun, yes            bool
}

func (a *app) cleanCommand() *cobra.Command {
	c := &cleanFlags{batch: store.DefaultCleanBatch}
	cmd := &cobra.Command{
		Use:     "clean",
		Short:   "Remove old history that nothing needs, while Medusa runs",
		Example: "  medusa db clean --clean-before-timestamp 2026-01-01 --dry-run",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.runClean(cmd.Context(), c) },
	}
	flags := cmd.Flags()
	c.add(flags)
	c.logBucket.add(flags)
	flags.StringVar(&c.secretKey, "secret-key", "", "the database's key (default: a standalone's own)")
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

func (a *app) runClean(ctx context.Context, c *cleanFlags) (err error) {
	expiry, err := a.expiry(c)
	if err != nil {
		return err
	}
	s, err := c.openExisting(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := a.useLogBucket(s, c.logBucket); err != nil {
		return err
	}
	for _, name := range slices.Concat(c.only, c.excluded) { // a slip must not expose the DAG that was meant
		if _, err := s.DAG(ctx, name); err != nil {
			return err
		}
	}
	if !c.yes && !c.dryRun {
		if err := a.confirm(ctx, fmt.Sprintf("Remove history from before %s for good? Nothing is archived, and --dry-run counts it.", c.before.String()), nil); err != nil {
			return err
		}
	}
	done, err := s.Clean(ctx, expiry)
	if a.wantsData() && err == nil {
		return a.printData(struct {
			DryRun bool `json:"dry_run"`
			store.Cleaned
		}{c.dryRun, done})
	} else if !a.wantsData() {
		a.printCleaned(done, c.dryRun)
	}
	return err
}

func (a *app) expiry(c *cleanFlags) (store.Expiry, error) {
	expiry := store.Expiry{Batch: int(c.batch), DryRun: c.dryRun}
	if err := required("clean-before-timestamp", c.before.String(), "a date such as 2026-01-01"); err != nil {
		return expiry, err
	} else if c.before.at.After(flow.Now()) {
		return expiry, errors.New("--clean-before-timestamp lies in the future; a time with no offset is UTC")
	}
	kinds := map[string]*time.Time{
		"dag_run": &expiry.Runs, "task_log": &expiry.Logs, "dag_version": &expiry.Versions, "log": &expiry.Audit,
		"asset_event": &expiry.AssetEvents, "dataset_event": &expiry.AssetEvents,
	}
	for i := range c.tables {
		c.tables[i] = strings.ToLower(strings.TrimSpace(c.tables[i]))
	}
	for _, table := range c.tables {
		switch {
		case kinds[table] != nil:
			*kinds[table] = *c.before.at
		case slices.Contains(tablesAbsent, table):
			a.logger.Warn("--tables " + table + " has no effect, as Medusa keeps no such history")
		case !slices.Contains(tablesOfRuns, table):
			return expiry, fmt.Errorf("--tables takes %s, and not %q", strings.Join(cleanedTables, ", "), table)
		case !slices.Contains(c.tables, "dag_run"):
			return expiry, fmt.Errorf("--tables %s is removed only with its runs; add dag_run", table)
		}
	}
	if c.only != nil && len(c.only) == 0 { // a shell variable that was not set must not take them all
		return expiry, errors.New("--dag-ids is empty")
	} else if c.excluded != nil && len(c.excluded) == 0 {
		return expiry, errors.New("--exclude-dag-ids is empty")
	} else if len(c.only)+len(c.excluded) > 0 {
		expiry.DAGs = func(name string) bool {
			return (c.only == nil || slices.Contains(c.only, name)) && !slices.Contains(c.excluded, name)
		}
	}
	return expiry, nil
}

func (a *app) printCleaned(done store.Cleaned, dryRun bool) {
	a.table(map[bool]string{true: "WOULD REMOVE", false: "REMOVED"}[dryRun]+"|COUNT", [][]any{
		{"runs", done.Runs}, {"task instances", done.Instances}, {"backfills", done.Backfills}, {"task logs", done.Logs},
		{"versions", done.Versions}, {"deploys", done.Deploys}, {"stored files", done.Files},
		{"asset events", done.AssetEvents}, {"audit entries", done.Audit},
	})
	if done.Objects > 0 {
		a.printf("Deleted %s from the bucket.\n", plural(done.Objects, "object"))
	}
	if done.Needed > 0 {
		a.printf("Kept %s that other runs or a schedule may still need.\n", plural(done.Needed, "older run"))
	}
}
