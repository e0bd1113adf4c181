package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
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

type trialReport struct {
	DAGID     string          `json:"dag_id"`
	State     flow.State      `json:"state"`
	Instances []trialInstance `json:"task_instances"`
}

type trialInstance struct {
	TaskID    string                     `json:"task_id"`
	MapIndex  int                        `json:"map_index"`
	State     flow.State                 `json:"state"`
	TryNumber int                        `json:"try_number"`
	Reason    string                     `json:"reason,omitempty"`
	XCom      map[string]json.RawMessage `json:"xcom"`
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
	if err := prepareTrial(ctx, home.store, loaded); err != nil {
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

// prepareTrial makes the DAG live, with no limit on any pool that it names.
func prepareTrial(ctx context.Context, s *store.Store, loaded offline) error {
	term, err := s.TakeTerm(ctx, "dags test")
	if err != nil {
		return err
	}
	if err := loaded.Publish(ctx, term, loaded.version); err != nil {
		return err
	}
	made := map[string]bool{}
	for _, task := range loaded.version.DAG.Tasks {
		if !made[task.Pool] {
			made[task.Pool], err = true, errors.Join(err, s.SetPool(ctx, flow.Pool{Name: task.Pool, Slots: -1}))
		}
	}
	return errors.Join(err, s.SetPaused(ctx, loaded.version.DAG.ID, false))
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

// await also says why, whenever the run has nothing to do but wait.
func (t *trial) await(ctx context.Context, s *store.Store, dagID string, run *flow.Run) (*flow.Run, error) {
	const poll, pollsPerNotice = 10 * time.Millisecond, 100
	dag, err := s.DAG(ctx, dagID)
	told := map[int64]flow.Reason{}
	for polls := 1; err == nil && !run.State.Done(); polls++ {
		if !service.Sleep(ctx, poll) {
			return nil, errors.New("the test was interrupted")
		}
		if polls%pollsPerNotice == 0 {
			instances, _ := s.Instances(ctx, run.ID) // the next read reports any error
			for _, instance := range instances {
				if instance.State == flow.UpForRetry && told[instance.ID] != instance.Wait {
					t.tell("[medusa] %s: %s", instance.TaskID, instance.Wait.Text)
					told[instance.ID] = instance.Wait
				}
			}
		}
		run, err = s.Run(ctx, dag, run.Name)
	}
	return run, err
}

func newTrialReport(ctx context.Context, s *store.Store, dagID string, run *flow.Run) (trialReport, error) {
	report := trialReport{DAGID: dagID, State: run.State, Instances: []trialInstance{}}
	instances, err := s.Instances(ctx, run.ID)
	if err != nil {
		return report, err
	}
	for _, instance := range instances {
		row := trialInstance{instance.TaskID, instance.MapIndex, instance.State, instance.TryNumber, instance.Wait.Text, map[string]json.RawMessage{}}
		xcoms, err := s.XComs(ctx, run.ID, []string{instance.TaskID}, "")
		if err != nil {
			return report, err
		}
		for _, xcom := range xcoms {
			if xcom.MapIndex == instance.MapIndex {
				row.XCom[xcom.Key] = python.PlainXCom(xcom.Value)
			}
		}
		if row.Reason == "" && instance.AttemptID != 0 {
			attempt, err := s.Attempt(ctx, instance.AttemptID)
			if err != nil {
				return report, err
			}
			row.Reason = attempt.Message
		}
		report.Instances = append(report.Instances, row)
	}
	return report, nil
}

func (t *trial) print(report trialReport, run *flow.Run) error {
	if t.wantsJSON() {
		if err := t.printJSON(report); err != nil {
			return err
		}
	} else {
		var rows [][]any
		for _, instance := range report.Instances {
			rows = append(rows, []any{instance.TaskID, instance.State, instance.TryNumber, instance.Reason})
		}
		t.table("TASK|STATE|TRIES|WHY", rows)
		t.printf("\n%s %s: %s\n", report.DAGID, run.Name, run.State)
	}
	if len(report.Instances) == 0 {
		t.tell("No task ran: the DAG has none whose start and end dates cover %s.", cell(run.LogicalDate))
	}
	if report.State != flow.Success {
		return errReported
	}
	return nil
}
