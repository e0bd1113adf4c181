package servercmd

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/cli/wiring"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/metrics"
	"github.com/medusa-scheduler/medusa/worker"
)

// clusterWorker is the command that runs a cluster's worker.
type clusterWorker struct {
	cluster   flagset.Cluster
	python    flagset.Python
	runner    flagset.Runner
	member    memberFlags
	queues    []string
	slots     cmdline.Count
	heartbeat time.Duration
}

func (f *family) workerCommand() *cobra.Command {
	w := &clusterWorker{slots: flagset.DefaultSlots}
	cmd := &cobra.Command{
		Use:     "worker",
		Short:   "Run a cluster's worker for one environment",
		Example: "  medusa worker --queue prod --slots 50 --default-image registry.example/etl:3 --url http://medusa-web:8080",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			w.queues, err = flagset.QueueNames(w.queues)
			if err != nil {
				return err
			}
			w.runner.WarnOfUnused(f.out.Logger)
			ctx := cmd.Context()
			return wiring.WithCluster(ctx, &w.cluster, f.out.Logger, func(parts *wiring.Parts) error { return w.run(ctx, parts) })
		},
	}
	flags := cmd.Flags()
	w.cluster.Add(flags)
	w.python.Add(flags)
	w.runner.Add(flags, flagset.RunnerKubernetes)
	flags.StringSliceVarP(&w.queues, "queue", "q", []string{flow.DefaultQueue}, "the queue whose tasks it runs")
	flags.Var(&w.slots, "slots", "how many tasks it runs at once")
	w.member.add(flags, "where it serves running tasks' logs to the web, and answers /healthz, /readyz and /metrics")
	cmdline.DurationVar(flags, &w.heartbeat, "heartbeat", worker.DefaultHeartbeat, "how often it shows that it is alive")
	return cmd
}

// run makes the runner, and works with it.
func (w *clusterWorker) run(ctx context.Context, parts *wiring.Parts) error {
	if w.runner.OnKubernetes() {
		runner, err := parts.KubernetesRunner(ctx, &w.runner, w.python.Runtime.Value)
		if err != nil {
			return err
		}
		return w.work(ctx, parts, runner)
	}
	interpreter, err := w.python.Start(ctx, parts.Logger)
	if err != nil {
		return err
	}
	err = w.work(ctx, parts, parts.ProcessRunner(interpreter, w.runner.IgnoreImages))
	return errors.Join(err, interpreter.Close())
}

func (w *clusterWorker) work(ctx context.Context, parts *wiring.Parts, runner worker.Runner) (err error) {
	listener, address, err := w.member.open(&w.cluster)
	if err != nil {
		return err
	}
	if w.cluster.ZooKeeper.Servers != "" {
		about := registration{Role: "worker", Queues: w.queues, Slots: int(w.slots)}
		keeper, joinErr := join(&w.cluster, address, nil, about, parts.Logger)
		if joinErr != nil {
			return joinErr
		}
		defer func() { err = errors.Join(err, keeper.Close()) }()
	}
	config := parts.WorkerConfig(runner, listener, address)
	config.Queues = w.queues
	config.Slots = int(w.slots)
	config.StopTimeout = w.runner.StopTimeout
	config.Heartbeat = w.heartbeat
	parts.Logger.Info("working", "queue", strings.Join(w.queues, ","), "slots", config.Slots, "runner", runner.Name(), "address", address)
	process := metrics.NewProcess(parts.Logger)
	component := worker.New(config)
	component.Metrics = process
	process.AddWorker(component.Slots, component.Busy)
	return component.Run(ctx)
}
