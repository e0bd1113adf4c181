package metrics

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store"
)

var queueDemand = describe("medusa_queue_demand",
	"The slots that a queue could use now: its running attempts, and all that waits only for a worker.", "queue")

// AddDemand adds what workers are scaled on: a gauge, and a route for KEDA's metrics-api scaler.
func (p *Process) AddDemand(s *store.Store, mux service.Mux) {
	p.addStored(func(ctx context.Context, out scrape) error {
		loads, err := s.Workers.QueueLoads(ctx)
		if err != nil {
			return err
		}
		for queue, load := range loads {
			out.set(queueDemand, float64(load.Demand()), queue)
		}
		return nil
	})
	mux.HandleFunc("GET /demand/{queue...}", func(w http.ResponseWriter, r *http.Request) {
		queue := r.PathValue("queue")
		if queue == "" {
			http.Error(w, "name a queue, as in /demand/default", http.StatusNotFound)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
		defer cancel()
		loads, err := s.Workers.QueueLoads(ctx)
		p.outage.Note(r.Context(), err)
		if err != nil {
			http.Error(w, "the database cannot be read", http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]int{"attempts": loads[queue].Demand()}) // it fails only if the caller has gone
	})
}
