package cli

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/leader"
	"github.com/medusa-scheduler/medusa/internal/metrics"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/scheduler"
	"github.com/medusa-scheduler/medusa/scheduler/load"
)

type schedulerFlags struct {
	folderFlags
	keep                                         scheduler.Retention
	alerts                                       alertsFlag
	baseURL                                      string
	pauseNew                                     bool
	reloadInterval, sweepInterval, workerTimeout time.Duration
	// ownFolder is set only by standalone, when it follows git.
	ownFolder bool
}

func (s *schedulerFlags) add(flags *pflag.FlagSet) {
	s.folderFlags.add(flags)
	flags.StringVar(&s.socket, "interpreter", "", "the socket of a 'medusa interpreter' that runs the DAG files (default: a Python of the scheduler's own)")
	flags.BoolVar(&s.pauseNew, "paused-at-creation", true, "pause a new DAG, unless it sets is_paused_upon_creation")
	addBaseURL(flags, &s.baseURL)
	addRetention(flags, &s.keep)
	s.alerts.add(flags)
	spanVar(flags, &s.reloadInterval, "reload-interval", 30*time.Second,
		"how often to load again a file that is broken or reads the clock or anything else outside its code; 0 is never")
	spanVar(flags, &s.sweepInterval, "sweep-interval", scheduler.DefaultSweepInterval, "how often to look for what a lost message has left waiting")
	spanVar(flags, &s.workerTimeout, "worker-timeout", scheduler.DefaultWorkerTimeout, "how long a worker may be silent before others take its tasks over")
}

// loadingSchedulerConfig gives a scheduler that follows the DAG folder.
func (a *app) loadingSchedulerConfig(p *parts, interpreter *python.Interpreter, elector leader.Elector, flags *schedulerFlags) (scheduler.Config, error) {
	config := a.schedulerConfig(p, interpreter, elector, &flags.folderFlags)
	folder, err := flags.folder(interpreter, p.store)
	folder.Exclude = p.dir
	config.SweepInterval = flags.sweepInterval
	config.WorkerTimeout = flags.workerTimeout
	config.Retention = flags.keep
	config.BaseURL = strings.TrimRight(flags.baseURL, "/")
	config.Alerts = flags.alerts.routes
	if config.Alerts != nil && config.BaseURL == "" {
		a.logger.Warn("alerts will have no links, as --base-url is not set")
	}
	config.Loader = load.New(load.Config{
		Folder: folder, Store: p.store, Code: p.code, Awaited: flags.ownFolder, PauseNew: flags.pauseNew, ReloadInterval: flags.reloadInterval,
		Published: func() { p.broker.Wake(broker.Schedulers); p.broker.Tell(broker.News{}) }, Logger: a.logger,
	})
	return config, err
}

func (a *app) schedulerCommand() *cobra.Command {
	var cluster clusterFlags
	var flags schedulerFlags
	var member memberFlags
	cmd := &cobra.Command{
		Use:   "scheduler",
		Short: "Run a cluster's scheduler",
		Long:  "Run a cluster's scheduler. With --zookeeper any number may run: one leads, and the others stand by.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.alerts.read(); err != nil {
				return err
			}
			if _, err := parseBaseURL(flags.baseURL); err != nil {
				return err
			}
			return a.withCluster(cmd.Context(), &cluster, func(p *parts) error { return a.runScheduler(cmd.Context(), p, &cluster, &member, &flags) })
		},
	}
	cluster.add(cmd.Flags())
	flags.add(cmd.Flags())
	member.add(cmd.Flags(), "where it answers /healthz, /readyz and /metrics")
	return cmd
}

func (a *app) runScheduler(ctx context.Context, p *parts, cluster *clusterFlags, member *memberFlags, flags *schedulerFlags) (err error) {
	listener, address, err := member.open(cluster)
	if err != nil {
		return err
	}
	interpreter, err := a.startPython(ctx, flags.python())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, interpreter.Close()) }()
	config, err := a.loadingSchedulerConfig(p, interpreter, &leader.Sole{}, flags)
	if err != nil {
		return err
	}
	config.ServePods, config.Identity = true, address
	process := metrics.NewProcess(a.logger)
	s := measuredScheduler(process, config)
	checks := []func() error{p.broker.Healthy, config.Loader.Ready}
	if cluster.zookeeper.Servers != "" {
		keeper, failure := a.join(cluster, address, s.Progressing, map[string]any{"role": "scheduler"})
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, keeper.Close()) }()
		s.Elector = keeper
		checks = append(checks, keeper.Healthy)
	}

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", process)
	service.Health(mux, func(ctx context.Context) error {
		unready := p.store.Ping(ctx)
		for _, check := range checks {
			unready = errors.Join(unready, check())
		}
		return unready
	})
	defer service.ServeInBackground(listener, mux)()
	a.logger.Info("started", "address", address)
	return s.Run(ctx)
}
