package store

import (
	"context"
	"math"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Pools gives every pool, by name.
func (s *Store) Pools(ctx context.Context) ([]flow.Pool, error) {
	return selectAll[flow.Pool](s.read(ctx), "SELECT * FROM pools ORDER BY name")
}

// SetPool makes or changes a pool.
func (s *Store) SetPool(ctx context.Context, pool flow.Pool) error {
	if !flow.ValidName(pool.Name) {
		return flow.Invalidf("a pool's name must have 1 to %d characters", flow.MaxIDLength)
	}
	if pool.Slots < -1 || pool.Slots > math.MaxInt32 {
		return flow.Invalidf("slots must be from 0 to %d, or -1 for no limit, not %d", math.MaxInt32, pool.Slots)
	}
	return s.change(ctx, ChangedCapacity, nil, "REPLACE INTO pools (name, slots, description) VALUES (?, ?, ?)", pool.Name, pool.Slots, fit(pool.Description))
}

// DeletePool removes a pool. Tasks that name it wait until it is made again.
func (s *Store) DeletePool(ctx context.Context, name string) error {
	if name == flow.DefaultPool {
		return flow.Invalidf("%s cannot be deleted; set its slots instead", flow.DefaultPool)
	}
	return s.change(ctx, ChangedCapacity, flow.NotFoundf("there is no pool %q", name), "DELETE FROM pools WHERE name = ?", name)
}
