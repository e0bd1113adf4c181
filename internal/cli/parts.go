package cli

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/codecache"
	"github.com/medusa-scheduler/medusa/internal/leader"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/scheduler"
	"github.com/medusa-scheduler/medusa/worker"
)

// parts are what the components stand on, in a cluster and in standalone alike.
type parts struct {
	store  *store.Store
	broker broker.Broker
	key    *secret.Key
	// dir holds this machine's working files.
	dir  string
	code *codecache.Cache
}

func newParts(s *store.Store, b broker.Broker, key *secret.Key, dir string) *parts {
	return &parts{s, b, key, dir, codecache.New(s, filepath.Join(dir, "code"))}
}

func (p *parts) close() error { return errors.Join(p.broker.Close(), p.store.Close()) }

func (p *parts) processRunner(interpreter *python.Interpreter, ignoreImages bool) worker.Runner {
	return &worker.Process{Store: p.store, Interpreter: interpreter, Code: p.code, Dir: filepath.Join(p.dir, "tasks"), IgnoreImages: ignoreImages}
}

func (a *app) schedulerConfig(p *parts, interpreter *python.Interpreter, elector leader.Elector, folder *folderFlags) scheduler.Config {
	host, _ := os.Hostname() // it is only a label
	return scheduler.Config{
		Store: p.store, Broker: p.broker, Elector: elector, Interpreter: interpreter, Code: p.code,
		Identity: fmt.Sprintf("%s (process %d)", host, os.Getpid()), RenderLimits: folder.limits(), Logger: a.logger,
	}
}

// workerConfig gives a worker whose logs the web reaches at address.
func (a *app) workerConfig(p *parts, runner worker.Runner, listener net.Listener, address string) worker.Config {
	return worker.Config{
		Store: p.store, Broker: p.broker, Key: p.key, Runner: runner, Logger: a.logger,
		LogDir: filepath.Join(p.dir, "logs"), LogListener: listener, Address: address,
	}
}

// localWorkerConfig gives a worker for a web in the same process.
func (a *app) localWorkerConfig(p *parts, runner worker.Runner) (worker.Config, error) {
	listener, err := listen("127.0.0.1:0")
	if err != nil {
		return worker.Config{}, err
	}
	return a.workerConfig(p, runner, listener, listener.Addr().String()), nil
}

func listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen %s: %w", address, err)
	}
	return listener, nil
}

// reachedAt gives a listener's port with ip, or with its own address if ip is empty.
func reachedAt(listener net.Listener, ip string) string {
	own := listener.Addr().(*net.TCPAddr).AddrPort()
	address, err := netip.ParseAddr(ip)
	if err != nil {
		address = own.Addr().Unmap()
	}
	return netip.AddrPortFrom(address, own.Port()).String()
}
