// Package metrics is all that Medusa exports to Prometheus.
//
// What is stored is read at each scrape, and only by the leader, so that a sum over the schedulers is right and an
// idle Medusa does nothing. No label names a DAG, a run or a task.
package metrics

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/version"
)

// readTimeout is half of Prometheus's default timeout, so that a scrape is answered even when the database hangs.
const readTimeout = 5 * time.Second

// Process holds the metrics of one process, and serves them.
type Process struct {
	http.Handler
	registry *prometheus.Registry
	outage   *service.Outage
}

// NewProcess starts with what every process has.
func NewProcess(logger *slog.Logger) *Process {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(registry).NewGauge(prometheus.GaugeOpts{
		Name: "medusa_build_info", Help: "Always 1, with the version of this process.",
		ConstLabels: prometheus.Labels{"version": version.Version},
	}).Set(1)
	// Compressing so small a page costs a megabyte of memory.
	options := promhttp.HandlerOpts{DisableCompression: true, MaxRequestsInFlight: 8}
	return &Process{
		Handler:  promhttp.HandlerFor(registry, options),
		registry: registry,
		outage:   &service.Outage{Logger: logger, Job: "read metrics from the database"},
	}
}

// AddWorker adds a worker's own slots.
func (p *Process) AddWorker(slots int, busy func() int) {
	p.gauge("medusa_worker_slots", "How many attempts this worker can run at once.", func() float64 { return float64(slots) })
	p.gauge("medusa_worker_slots_used", "The attempts that this worker is running.", func() float64 { return float64(busy()) })
}

func (p *Process) gauge(name, help string, value func() float64) {
	promauto.With(p.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
}

// scrape takes the gauges that are read from the database.
type scrape chan<- prometheus.Metric

func (s scrape) set(gauge *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...)
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// stored is a collector whose gauges are missing while it cannot read them, since a zero would be believed.
type stored struct {
	outage *service.Outage
	read   func(context.Context, scrape) error
}

// Describe lists nothing, because the set of gauges depends on who leads.
func (stored) Describe(chan<- *prometheus.Desc) {}

func (s stored) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	err := s.read(ctx, metrics)
	s.outage.Note(context.Background(), err)
}

func (p *Process) addStored(read func(context.Context, scrape) error) {
	p.registry.MustRegister(stored{p.outage, read})
}
