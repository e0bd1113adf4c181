package flagset

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/alert"
	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/scheduler"
)

// Scheduler is the flags of a scheduler that follows a DAG folder.
type Scheduler struct {
	Folder    Folder
	Retention scheduler.Retention
	Alerts    Alerts
	BaseURL   string
	PauseNew  bool

	ReloadInterval, SweepInterval, WorkerTimeout time.Duration
}

// Add adds the flags.
func (s *Scheduler) Add(flags *pflag.FlagSet) {
	s.Folder.Add(flags)
	flags.StringVar(&s.Folder.Python.Socket, "interpreter", "",
		"the socket of a 'medusa interpreter' that runs the DAG files (default: a Python of the scheduler's own)")
	flags.BoolVar(&s.PauseNew, "paused-at-creation", true, "pause a new DAG, unless it sets is_paused_upon_creation")
	AddBaseURL(flags, &s.BaseURL)
	addRetention(flags, &s.Retention)
	s.Alerts.Add(flags)
	cmdline.DurationVar(flags, &s.ReloadInterval, "reload-interval", 30*time.Second,
		"how often to load again a file that is broken or reads the clock or anything else outside its code; 0 is never")
	cmdline.DurationVar(flags, &s.SweepInterval, "sweep-interval", scheduler.DefaultSweepInterval,
		"how often to look for what a lost message has left waiting")
	cmdline.DurationVar(flags, &s.WorkerTimeout, "worker-timeout", scheduler.DefaultWorkerTimeout,
		"how long a worker may be silent before others take its tasks over")
}

// Alerts is the flag --alerts, which names the file of routes.
type Alerts struct {
	Path string
	// Routes is set by Read, and stays nil if the flag is empty.
	Routes *alert.Routes
}

// Add adds the flag.
func (a *Alerts) Add(flags *pflag.FlagSet) {
	flags.StringVar(&a.Path, "alerts", "", "a YAML file that says who is told of failures, lateness, broken merges and queues with no worker")
}

// Read reads and checks the file, if one is named.
func (a *Alerts) Read() error {
	if a.Path == "" {
		return nil
	}
	routes, err := alert.Read(a.Path)
	if err != nil {
		return fmt.Errorf("--alerts: %w", err)
	}
	a.Routes = routes
	return nil
}
