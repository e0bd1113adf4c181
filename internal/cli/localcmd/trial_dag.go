package localcmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/store"
)

func (f *family) testDAGCommand() *cobra.Command {
	t := &trial{family: f}
	cmd := &cobra.Command{
		Use:   "test DAG_ID [LOGICAL_DATE]",
		Short: "Run a DAG once on this machine, and keep nothing (needs no server)",
		Long: `Run a DAG once on this machine, retries included, and keep nothing. The tasks really run; their output goes
to stderr. The exit status is 1 if the run fails.`,
		Example: "  medusa dags test sales 2024-03-01",
		Args:    cmdline.Arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			trigger, err := immediateTrigger(args[1:], t.conf)
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			return f.withFolder(ctx, &t.folder, args[0], func(loaded loadedFolder) error { return t.testDAG(ctx, loaded, trigger) })
		},
	}
	t.addFlags(cmd)
	return cmd
}

func (t *trial) testDAG(ctx context.Context, loaded loadedFolder, trigger flow.Trigger) error {
	dag := loaded.version.DAG
	if err := checkRunnable(dag); err != nil {
		return err
	}
	report, err := t.run(ctx, loaded, func(s *store.Store) (*flow.Run, error) { return ops.New(s).Trigger(ctx, dag.ID, trigger) })
	if err != nil {
		return err
	}
	if len(report.Instances) == 0 {
		t.out.Tell("No task ran: the DAG has none whose start and end dates cover %s.", console.Cell(trigger.LogicalDate))
	}
	return t.printTrial(report, dag.ID+" "+report.runName)
}

// checkRunnable refuses a limit of zero, under which the test would wait for ever.
func checkRunnable(dag *flow.DAG) error {
	if dag.MaxActiveRuns < 1 || dag.MaxActiveTasks < 1 {
		return fmt.Errorf("DAG %s can run nothing while its max_active_runs or its max_active_tasks is 0", dag.ID)
	}
	isZero := func(limit *int) bool { return limit != nil && *limit < 1 }
	for _, task := range dag.Tasks {
		if isZero(task.MaxActivePerDAG) || isZero(task.MaxActivePerRun) {
			return fmt.Errorf("task %s cannot run while its max_active_tis_per_dag or its max_active_tis_per_dagrun is 0", task.ID)
		}
	}
	return nil
}
