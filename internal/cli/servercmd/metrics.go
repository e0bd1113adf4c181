package servercmd

import (
	"fmt"
	"net"
	"net/http"

	"github.com/medusa-scheduler/medusa/internal/cli/wiring"
	"github.com/medusa-scheduler/medusa/internal/metrics"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/scheduler"
)

func measuredScheduler(process *metrics.Process, config scheduler.Config) *scheduler.Scheduler {
	config.Metrics = metrics.NewScheduler(process)
	s := scheduler.New(config)
	process.AddLeader(config.Store, config.Metrics, s.Leading)
	return s
}

// serveMetrics serves the web's metrics, if there is an address for them, until stop is called.
func serveMetrics(address string, process *metrics.Process, parts *wiring.Parts) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics-listen %s: %w", address, err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", process)
	process.AddDemand(parts.Store, mux)
	parts.Logger.Info("serving metrics", "address", listener.Addr().String())
	return service.ServeInBackground(listener, mux), nil
}
