package servercmd

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/cli/wiring"
	"github.com/medusa-scheduler/medusa/internal/leader"
	"github.com/medusa-scheduler/medusa/internal/metrics"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/scheduler"
	"github.com/medusa-scheduler/medusa/scheduler/load"
)

// clusterScheduler is the command that runs a cluster's scheduler.
type clusterScheduler struct {
	cluster flagset.Cluster
	flags   flagset.Scheduler
	member  memberFlags
}

func (f *family) schedulerCommand() *cobra.Command {
	var s clusterScheduler
	cmd := &cobra.Command{
		Use:   "scheduler",
		Short: "Run a cluster's scheduler",
		Long:  "Run a cluster's scheduler. With --zookeeper any number may run: one leads, and the others stand by.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := s.flags.Alerts.Read(); err != nil {
				return err
			}
			if _, err := flagset.ParseBaseURL(s.flags.BaseURL); err != nil {
				return err
			}
			ctx := cmd.Context()
			return wiring.WithCluster(ctx, &s.cluster, f.out.Logger, func(parts *wiring.Parts) error { return s.run(ctx, parts) })
		},
	}
	s.cluster.Add(cmd.Flags())
	s.flags.Add(cmd.Flags())
	s.member.add(cmd.Flags(), "where it answers /healthz, /readyz and /metrics")
	return cmd
}

func (s *clusterScheduler) run(ctx context.Context, parts *wiring.Parts) (err error) {
	listener, address, err := s.member.open(&s.cluster)
	if err != nil {
		return err
	}
	interpreter, err := s.flags.Folder.StartPython(ctx, parts.Logger)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, interpreter.Close()) }()
	config, err := loadingSchedulerConfig(parts, interpreter, &leader.Sole{}, &s.flags, false)
	if err != nil {
		return err
	}
	config.ServePods = true
	config.Identity = address
	process := metrics.NewProcess(parts.Logger)
	component := measuredScheduler(process, config)
	checks := []func() error{parts.Broker.Healthy, config.Loader.Ready}
	if s.cluster.ZooKeeper.Servers != "" {
		keeper, joinErr := join(&s.cluster, address, component.Progressing, registration{Role: "scheduler"}, parts.Logger)
		if joinErr != nil {
			return joinErr
		}
		defer func() { err = errors.Join(err, keeper.Close()) }()
		component.Elector = keeper
		checks = append(checks, keeper.Healthy)
	}

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", process)
	service.Health(mux, func(ctx context.Context) error {
		unready := parts.Store.Ping(ctx)
		for _, check := range checks {
			unready = errors.Join(unready, check())
		}
		return unready
	})
	stop := service.ServeInBackground(listener, mux)
	defer stop()
	parts.Logger.Info("started", "address", address)
	return component.Run(ctx)
}

// loadingSchedulerConfig gives a scheduler that follows the DAG folder.
// With followsGit, this process makes the folder itself, so the loader does not complain while the folder is missing.
func loadingSchedulerConfig(
	parts *wiring.Parts, interpreter *python.Interpreter, elector leader.Elector, flags *flagset.Scheduler, followsGit bool,
) (scheduler.Config, error) {
	folder, err := flags.Folder.ForLoader(interpreter, parts.Store)
	if err != nil {
		return scheduler.Config{}, err
	}
	folder.Exclude = parts.Dir
	config := parts.SchedulerConfig(interpreter, elector, &flags.Folder)
	config.SweepInterval = flags.SweepInterval
	config.WorkerTimeout = flags.WorkerTimeout
	config.Retention = flags.Retention
	config.BaseURL = strings.TrimRight(flags.BaseURL, "/")
	config.Alerts = flags.Alerts.Routes
	if config.Alerts != nil && config.BaseURL == "" {
		parts.Logger.Warn("alerts will have no links, as --base-url is not set")
	}
	config.Loader = load.New(load.Config{
		Folder: folder, Store: parts.Store, Code: parts.Code, Logger: parts.Logger,
		Awaited: followsGit, PauseNew: flags.PauseNew, ReloadInterval: flags.ReloadInterval,
		Published: func() {
			parts.Broker.Wake(broker.Schedulers)
			parts.Broker.Tell(broker.News{})
		},
	})
	return config, nil
}
