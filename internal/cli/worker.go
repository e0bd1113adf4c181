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
	"github.com/medusa-scheduler/medusa/internal/metrics"
	"github.com/medusa-scheduler/medusa/worker"
)

type workerFlags struct {
	clusterFlags
	pythonFlags
	runnerFlags
	memberFlags
	queues    []string
	slots     count
	heartbeat time.Duration
}

func (a *app) workerCommand() *cobra.Command {
	w := &workerFlags{slots: defaultSlots}
	cmd := &cobra.Command{
		Use:     "worker",
		Short:   "Run a cluster's worker for one environment",
		Example: "  medusa worker --queue prod --slots 50 --default-image registry.example/etl:3 --url http://medusa-web:8080",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			w.queues, err = queueNames(w.queues)
			if err != nil {
				return err
			}
			a.warnOfUnusedFlags(&w.runnerFlags)
			return a.withCluster(cmd.Context(), &w.clusterFlags, func(p *parts) error { return a.runWorker(cmd.Context(), p, w) })
		},
	}
	flags := cmd.Flags()
	w.clusterFlags.add(flags)
	w.pythonFlags.add(flags)
	w.runnerFlags.add(flags, "kubernetes")
	flags.StringSliceVarP(&w.queues, "queue", "q", []string{flow.DefaultQueue}, "the queue whose tasks it runs")
	flags.Var(&w.slots, "slots", "how many tasks it runs at once")
	w.memberFlags.add(flags, "where it serves running tasks' logs to the web, and answers /healthz, /readyz and /metrics")
	spanVar(flags, &w.heartbeat, "heartbeat", worker.DefaultHeartbeat, "how often it shows that it is alive")
	return cmd
}

func queueNames(given []string) ([]string, error) {
	for i := range given {
		given[i] = strings.TrimSpace(given[i])
	}
	if len(given) == 0 || slices.ContainsFunc(given, func(name string) bool { return !flow.ValidName(name) }) {
		return nil, fmt.Errorf("--queue needs a name of 1 to %d characters", flow.MaxIDLength)
	}
	return slices.Compact(slices.Sorted(slices.Values(given))), nil
}

func (a *app) runWorker(ctx context.Context, p *parts, w *workerFlags) (err error) {
	var runner worker.Runner
	if w.onKubernetes() {
		runner, err = a.kubernetesRunner(ctx, p, &w.runnerFlags, w.pythonFlags)
		if err != nil {
			return err
		}
	} else {
		interpreter, failure := a.startPython(ctx, w.pythonFlags)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, interpreter.Close()) }()
		runner = p.processRunner(interpreter, w.ignoreImages)
	}
	listener, address, err := w.open(&w.clusterFlags)
	if err != nil {
		return err
	}
	if w.zookeeper.Servers != "" {
		keeper, failure := a.join(&w.clusterFlags, address, nil, map[string]any{"role": "worker", "queues": w.queues, "slots": w.slots})
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, keeper.Close()) }()
	}
	config := a.workerConfig(p, runner, listener, address)
	config.Queues = w.queues
	config.Slots = int(w.slots)
	config.StopTimeout = w.stopTimeout
	config.Heartbeat = w.heartbeat
	a.logger.Info("working", "queue", strings.Join(w.queues, ","), "slots", config.Slots, "runner", runner.Name(), "address", config.Address)
	process := metrics.NewProcess(a.logger)
	carrier := worker.New(config)
	carrier.Metrics = process
	process.AddWorker(carrier.Slots, carrier.Busy)
	return carrier.Run(ctx)
}
