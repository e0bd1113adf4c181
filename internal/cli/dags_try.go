package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/scheduler"
	"github.com/medusa-scheduler/medusa/worker"
)

// trial is `dags test`: the real scheduler and worker, on a database that is thrown away.
type trial struct {
	*app
	folder       folderFlags
	conf         confFlag
	parallelism  count
	ignoreImages bool
}

func (a *app) testCommand() *cobra.Command {
	t := &trial{app: a, parallelism: defaultSlots}
	cmd := &cobra.Command{
		Use:   "test DAG_ID [LOGICAL_DATE]",
		Short: "Run a DAG once on this machine, and keep nothing (needs no server)",
		Long: `Run a DAG once on this machine, retries included, and keep nothing. The tasks really run; their output goes
to stderr. The exit status is 1 if the run fails.`,
		Example: "  medusa dags test sales 2024-03-01",
		Args:    arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("log-level") {
				a.logLevel.value = "warn"
				a.logger = a.newLogger()
			}
			trigger, err := immediateTrigger(args[1:], t.conf)
			if err != nil {
				return err
			}
			return a.withFolder(cmd.Context(), &t.folder, args[0], func(loaded offline) error { return t.run(cmd.Context(), loaded, trigger) })
		},
	}
	t.folder.add(cmd.Flags())
	t.conf.add(cmd.Flags())
	cmd.Flags().Var(&t.parallelism, "parallelism", "how many tasks run at once")
	addIgnoreImages(cmd.Flags(), &t.ignoreImages)
	return cmd
}

func (t *trial) run(ctx context.Context, loaded offline, trigger flow.Trigger) (err error) {
	dir, err := os.MkdirTemp("", "medusa-test-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // a task may have left what we cannot remove
	home, err := openHome(ctx, dir, "")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, home.close()) }()
	if err := t.prepare(ctx, home.store, loaded); err != nil {
		return err
	}
	dagID := loaded.version.DAG.ID
	run, err := home.store.Trigger(ctx, dagID, trigger)
	if err != nil {
		return err
	}
	if run, err = t.execute(ctx, home, loaded, run); err != nil {
		return err
	}
	report, err := newTrialReport(ctx, home.store, dagID, run)
	if err != nil {
		return err
	}
	return t.print(report, run)
}

// prepare makes the DAG live, with no limit on any pool that it names. If it may trigger or wait for another
// DAG, the others are made live too.
func (t *trial) prepare(ctx context.Context, s *store.Store, loaded offline) error {
	if err := checkRunnable(loaded.version.DAG); err != nil {
		return err
	}
	term, err := s.TakeTerm(ctx, "dags test")
	if err != nil {
		return err
	}
	if err := loaded.Publish(ctx, term, loaded.version); err != nil {
		return err
	}
	if !slices.ContainsFunc(loaded.version.DAG.Tasks, func(task flow.Task) bool { return task.Kind == flow.KindWait }) {
		return release(ctx, s, loaded.version.DAG)
	}
	return t.withFolder(ctx, &t.folder, "", func(all offline) error {
		deploy, err := s.LiveDeploy(ctx)
		if err == nil {
			err = term.PublishFiles(ctx, deploy.ID, all.Files, false)
		}
		for _, file := range all.Files {
			for _, version := range file.Versions {
				err = errors.Join(err, release(ctx, s, version.DAG))
			}
		}
		return err
	})
}

// checkRunnable refuses a limit of zero, under which the test would wait for ever.
func checkRunnable(dag *flow.DAG) error {
	if dag.MaxActiveRuns < 1 || dag.MaxActiveTasks < 1 {
		return fmt.Errorf("DAG %s can run nothing while its max_active_runs or its max_active_tasks is 0", dag.ID)
	}
	for _, task := range dag.Tasks {
		if slices.ContainsFunc([]*int{task.MaxActivePerDAG, task.MaxActivePerRun}, func(limit *int) bool { return limit != nil && *limit < 1 }) {
			return fmt.Errorf("task %s cannot run while its max_active_tis_per_dag or its max_active_tis_per_dagrun is 0", task.ID)
		}
	}
	return nil
}

func release(ctx context.Context, s *store.Store, dag *flow.DAG) (err error) {
	made := map[string]bool{}
	for _, task := range dag.Tasks {
		if !made[task.Pool] {
			made[task.Pool], err = true, errors.Join(err, s.SetPool(ctx, flow.Pool{Name: task.Pool, Slots: -1}))
		}
	}
	return errors.Join(err, s.SetPaused(ctx, dag.ID, false))
}

// execute gives the run once it has ended.
func (t *trial) execute(ctx context.Context, home *home, loaded offline, run *flow.Run) (*flow.Run, error) {
	schedulerConfig := t.schedulerConfig(home.parts, loaded.interpreter, home.lock, &t.folder)
	schedulerConfig.ManualOnly = true
	workerConfig, err := t.localWorkerConfig(home.parts, home.processRunner(loaded.interpreter, t.ignoreImages))
	if err != nil {
		return nil, err
	}
	workerConfig.Slots, workerConfig.Echo = int(t.parallelism), t.stderr

	running, stop := context.WithCancel(ctx)
	defer stop()
	group, running := errgroup.WithContext(running)
	group.Go(func() error { return scheduler.New(schedulerConfig).Run(running) })
	group.Go(func() error { return worker.New(workerConfig).Run(running) })
	group.Go(func() (err error) {
		defer stop()
		run, err = t.await(running, home.store, loaded.version.DAG.ID, run)
		return err
	})
	return run, group.Wait()
}

// await also waits for the runs that this one triggers, for callbacks and for a first try at each mail. It says
// why, whenever a task has nothing to do but wait.
func (t *trial) await(ctx context.Context, s *store.Store, dagID string, run *flow.Run) (*flow.Run, error) {
	const poll, pollsPerNotice = 10 * time.Millisecond, 100
	told := map[int64]flow.Reason{}
	for polls := 1; ; polls++ {
		if !service.Sleep(ctx, poll) {
			return nil, errors.New("the test was interrupted")
		}
		if busy, err := s.Busy(ctx); err != nil {
			return nil, err
		} else if !busy {
			break
		}
		if polls%pollsPerNotice != 0 {
			continue
		}
		instances, _ := s.Instances(ctx, run.ID) // the next read reports any error
		for _, instance := range instances {
			if (instance.State == flow.UpForRetry || instance.State == flow.Deferred) && told[instance.ID] != instance.Wait {
				t.tell("[medusa] %s: %s", instance.Title(), instance.Wait.Text)
				told[instance.ID] = instance.Wait
			}
		}
	}
	dag, err := s.DAG(ctx, dagID)
	if err != nil {
		return nil, err
	}
	return s.Run(ctx, dag, run.Name)
}
