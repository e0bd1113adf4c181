package cli

import (
	"context"
	"errors"
	"net"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/medusa-scheduler/medusa/internal/metrics"
	"github.com/medusa-scheduler/medusa/worker"
)

var errInterpreterBesideTasks = errors.New("--interpreter needs --runner kubernetes, since local tasks would run beside the credentials all the same")

type standaloneFlags struct {
	schedulerFlags
	runnerFlags
	follow          followFlags
	web             webFlags
	home, secretKey string
	parallelism     count
	logBucket       logBucket
}

func (a *app) standaloneCommand() *cobra.Command {
	s := &standaloneFlags{parallelism: defaultSlots}
	cmd := &cobra.Command{
		Use:   "standalone",
		Short: "Run the scheduler, a worker and the web in one process, with no servers",
		Long: "Run the scheduler, a worker for every queue and the web in one process, on SQLite. The first user is admin;\nits password is " +
			adminPassword + ", or else generated and printed.",
		Example: "  medusa standalone --dags-folder dags\n  medusa standalone --git https://git.example.com/data/dags.git",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.runStandalone(cmd.Context(), s) },
	}
	flags := cmd.Flags()
	s.schedulerFlags.add(flags)
	s.runnerFlags.add(flags, "process")
	s.follow.add(flags)
	s.web.add(flags)
	s.logBucket.add(flags)
	flags.StringVar(&s.home, "home", "", "the folder for the database and working files (default: ~/.medusa)")
	flags.StringVar(&s.secretKey, "secret-key", "", "the key that encrypts and signs (default: one kept in the home folder)")
	flags.Var(&s.parallelism, "parallelism", "how many tasks run at once")
	return cmd
}

func (a *app) runStandalone(ctx context.Context, s *standaloneFlags) (err error) {
	a.warnOfUnusedFlags(&s.runnerFlags)
	a.warnOfShortKey(s.secretKey)
	if s.socket != "" && !s.onKubernetes() {
		return errInterpreterBesideTasks
	}
	if err := s.alerts.read(); err != nil {
		return err
	}
	webOptions, err := s.web.options(s.baseURL)
	if err != nil {
		return err
	}
	home, err := openHome(ctx, s.home, s.secretKey)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, home.close()) }()
	if err := a.useLogBucket(home.store, s.logBucket); err != nil {
		return err
	}
	follower, err := a.newFollower(&s.follow, home.dir, &s.folderFlags)
	if err != nil {
		return err
	}
	s.ownFolder = follower != nil
	listener, err := listen(s.web.listen)
	if err != nil {
		return err
	}
	interpreter, err := a.startPython(ctx, s.python())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, interpreter.Close()) }()

	ip := listener.Addr().(*net.TCPAddr).IP
	if s.baseURL == "" && !ip.IsUnspecified() {
		s.baseURL = "http://" + listener.Addr().String()
	}
	runner := home.processRunner(interpreter, s.ignoreImages)
	if s.onKubernetes() {
		if s.environment.TaskAPI == "" && !ip.IsLoopback() && !ip.IsUnspecified() {
			s.environment.TaskAPI = "http://" + listener.Addr().String()
		}
		runner, err = a.kubernetesRunner(ctx, home.parts, &s.runnerFlags, s.pythonFlags)
		if err != nil {
			return err
		}
	}
	schedulerConfig, err := a.loadingSchedulerConfig(home.parts, interpreter, home.lock, &s.schedulerFlags)
	if err != nil {
		return err
	}
	schedulerConfig.ServePods = s.onKubernetes()
	workerConfig, err := a.localWorkerConfig(home.parts, runner)
	if err != nil {
		return err
	}
	workerConfig.Slots = int(s.parallelism)
	workerConfig.StopTimeout = s.stopTimeout
	server, err := a.newWeb(ctx, home.parts, listener, webOptions, follower)
	if err != nil {
		return err
	}

	process := metrics.NewProcess(a.logger)
	planner := measuredScheduler(process, schedulerConfig)
	carrier := worker.New(workerConfig)
	process.AddWorker(carrier.Slots, carrier.Busy)
	stop, err := a.serveMetrics(s.web.metricsListen, process, home.store)
	if err != nil {
		return err
	}
	defer stop()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return planner.Run(ctx) })
	group.Go(func() error { return carrier.Run(ctx) })
	group.Go(func() error { return server.Run(ctx, listener) })
	follower.start(ctx, group)
	return group.Wait()
}
