package servercmd

import (
	"cmp"
	"context"
	"errors"
	"net"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/cli/wiring"
	"github.com/medusa-scheduler/medusa/internal/metrics"
	"github.com/medusa-scheduler/medusa/web/auth"
	"github.com/medusa-scheduler/medusa/worker"
)

func (f *family) standaloneCommand() *cobra.Command {
	s := &standalone{out: f.out, parallelism: flagset.DefaultSlots}
	cmd := &cobra.Command{
		Use:   "standalone",
		Short: "Run the scheduler, a worker and the web in one process, with no servers",
		Long: "Run the scheduler, a worker for every queue and the web in one process, on SQLite. The first user is admin;\nits password is " +
			cmdline.AdminPassword + ", or else generated and printed.",
		Example: "  medusa standalone --dags-folder dags\n  medusa standalone --git https://git.example.com/data/dags.git",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return s.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	s.scheduler.Add(flags)
	s.runner.Add(flags, flagset.RunnerProcess)
	s.follow.add(flags)
	s.web.Add(flags)
	s.logBucket.Add(flags)
	flags.StringVar(&s.home, "home", "", "the folder for the database and working files (default: ~/.medusa)")
	flags.StringVar(&s.secretKey, "secret-key", "", "the key that encrypts and signs (default: one kept in the home folder)")
	flags.Var(&s.parallelism, "parallelism", "how many tasks run at once")
	return cmd
}

// standalone is the command that runs every component in one process.
type standalone struct {
	out             *console.Console
	scheduler       flagset.Scheduler
	runner          flagset.Runner
	follow          followFlags
	web             flagset.Web
	logBucket       flagset.LogBucket
	home, secretKey string
	parallelism     cmdline.Count
}

// run checks the flags and opens the home folder.
func (s *standalone) run(ctx context.Context) (err error) {
	logger := s.out.Logger
	s.runner.WarnOfUnused(logger)
	wiring.WarnOfShortKey(s.secretKey, logger)
	if s.scheduler.Folder.Python.Socket != "" && !s.runner.OnKubernetes() {
		return flagset.ErrInterpreterBesideTasks
	}
	if err := s.scheduler.Alerts.Read(); err != nil {
		return err
	}
	webOptions, err := s.web.Options(s.scheduler.BaseURL)
	if err != nil {
		return err
	}
	home, err := wiring.OpenHome(ctx, s.home, s.secretKey, logger)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, home.Close()) }()
	if err := s.logBucket.Attach(home.Store, logger); err != nil {
		return err
	}
	return s.serve(ctx, home, webOptions)
}

// serve makes the components, and runs them until one fails or ctx ends.
func (s *standalone) serve(ctx context.Context, home *wiring.Home, webOptions auth.Options) (err error) {
	follower, err := s.follow.newFollower(home.Dir, &s.scheduler.Folder, home.Logger)
	if err != nil {
		return err
	}
	listener, err := wiring.Listen(s.web.Listen)
	if err != nil {
		return err
	}
	s.defaultURLsTo(listener)
	interpreter, err := s.scheduler.Folder.StartPython(ctx, home.Logger)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, interpreter.Close()) }()

	runner := home.ProcessRunner(interpreter, s.runner.IgnoreImages)
	if s.runner.OnKubernetes() {
		runner, err = home.KubernetesRunner(ctx, &s.runner, s.scheduler.Folder.Python.Runtime.Value)
		if err != nil {
			return err
		}
	}
	followsGit := follower != nil
	schedulerConfig, err := loadingSchedulerConfig(home.Parts, interpreter, home.Lock, &s.scheduler, followsGit)
	if err != nil {
		return err
	}
	schedulerConfig.ServePods = s.runner.OnKubernetes()
	workerConfig, err := home.LocalWorkerConfig(runner)
	if err != nil {
		return err
	}
	workerConfig.Slots = int(s.parallelism)
	workerConfig.StopTimeout = s.runner.StopTimeout
	localWorker := worker.New(workerConfig)
	config := webConfig(home.Parts, webOptions)
	config.Ready = func(context.Context) error {
		return errors.Join(schedulerConfig.Loader.Ready(), localWorker.CanStartTasks())
	}
	follower.mount(&config)
	server, err := newWeb(ctx, s.out, config, listener)
	if err != nil {
		return err
	}

	process := metrics.NewProcess(home.Logger)
	localScheduler := measuredScheduler(process, schedulerConfig)
	process.AddWorker(localWorker.Slots, localWorker.Busy)
	stop, err := serveMetrics(s.web.MetricsListen, process, home.Parts)
	if err != nil {
		return err
	}
	defer stop()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return localScheduler.Run(ctx) })
	group.Go(func() error { return localWorker.Run(ctx) })
	group.Go(func() error { return server.Run(ctx, listener) })
	follower.start(ctx, group)
	return group.Wait()
}

// defaultURLsTo lets the web's own address stand in for --base-url and --url, where people and pods can reach that address.
func (s *standalone) defaultURLsTo(listener net.Listener) {
	s.runner.DefaultURLTo(listener.Addr().(*net.TCPAddr))
	if !ipOf(listener).IsUnspecified() {
		s.scheduler.BaseURL = cmp.Or(s.scheduler.BaseURL, "http://"+listener.Addr().String())
	}
}
