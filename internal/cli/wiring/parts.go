// Package wiring opens the store, the broker and the key, and gives the configurations of the components that stand on them.
// The servers use it, and so do `dags test` and `tasks test`, which run the real scheduler and worker.
package wiring

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/codecache"
	"github.com/medusa-scheduler/medusa/internal/leader"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/kjob"
	"github.com/medusa-scheduler/medusa/scheduler"
	"github.com/medusa-scheduler/medusa/worker"
)

// Parts are what the components stand on, in a cluster and in standalone alike.
type Parts struct {
	Store  *store.Store
	Broker broker.Broker
	Key    *secret.Key
	Code   *codecache.Cache
	Logger *slog.Logger
	// Dir holds this machine's working files.
	Dir string
}

func newParts(s *store.Store, b broker.Broker, key *secret.Key, dir string, logger *slog.Logger) *Parts {
	return &Parts{Store: s, Broker: b, Key: key, Code: codecache.New(s, filepath.Join(dir, "code")), Logger: logger, Dir: dir}
}

// Close closes the broker and the store.
func (p *Parts) Close() error { return errors.Join(p.Broker.Close(), p.Store.Close()) }

// SchedulerConfig gives a scheduler that runs the DAGs in the store, and loads none.
func (p *Parts) SchedulerConfig(interpreter *python.Interpreter, elector leader.Elector, folder *flagset.Folder) scheduler.Config {
	host, _ := os.Hostname() // The name is only a label.
	return scheduler.Config{
		Store: p.Store, Broker: p.Broker, Elector: elector, Interpreter: interpreter, Code: p.Code,
		Identity: fmt.Sprintf("%s (process %d)", host, os.Getpid()), RenderLimits: folder.Limits(), Logger: p.Logger,
	}
}

// WorkerConfig gives a worker whose logs the web reaches at address.
func (p *Parts) WorkerConfig(runner worker.Runner, listener net.Listener, address string) worker.Config {
	return worker.Config{
		Store: p.Store, Broker: p.Broker, Key: p.Key, Runner: runner, Logger: p.Logger,
		LogDir: filepath.Join(p.Dir, "logs"), LogListener: listener, Address: address,
	}
}

// LocalWorkerConfig gives a worker for a web in the same process.
func (p *Parts) LocalWorkerConfig(runner worker.Runner) (worker.Config, error) {
	listener, err := Listen("127.0.0.1:0")
	if err != nil {
		return worker.Config{}, err
	}
	return p.WorkerConfig(runner, listener, listener.Addr().String()), nil
}

// ProcessRunner gives the runner that runs tasks on this machine.
func (p *Parts) ProcessRunner(interpreter *python.Interpreter, ignoreImages bool) worker.Runner {
	return &worker.Process{
		Store: p.Store, Interpreter: interpreter, Code: p.Code, Dir: filepath.Join(p.Dir, "tasks"), IgnoreImages: ignoreImages,
	}
}

// KubernetesRunner gives the runner that runs tasks as Jobs, once the cluster has answered. The runtime is the value of --runtime.
func (p *Parts) KubernetesRunner(ctx context.Context, flags *flagset.Runner, runtime string) (worker.Runner, error) {
	taskAPI := strings.TrimRight(flags.Environment.TaskAPI, "/")
	if taskAPI != "" {
		if err := cmdline.CheckURL(taskAPI); err != nil {
			return nil, err
		}
	}
	environment, err := flags.JobEnvironment()
	if err != nil {
		return nil, err
	}
	if taskAPI != "" && environment.TaskAPI == "" {
		p.Logger.Warn("in a pod, the address in --url or MEDUSA_URL means that pod, so it is not used, and tasks that need the web "+
			"will fail; give the web's address as pods reach it", "url", taskAPI)
	}
	cluster, err := kjob.Connect(flags.Cluster)
	if err != nil {
		return nil, err
	}
	environment.Namespace = cluster.Namespace()
	environment.Runtime = runtime
	if err := cluster.Ping(ctx); err != nil {
		return nil, err
	}
	return &worker.Kubernetes{Client: cluster, Environment: environment, Store: p.Store, Code: p.Code, Key: p.Key, Logger: p.Logger}, nil
}

// Listen listens at the value of --listen.
func Listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen %s: %w", address, err)
	}
	return listener, nil
}
