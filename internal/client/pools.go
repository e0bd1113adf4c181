package client

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/rest"
)

// Pools reads and changes pools.
type Pools struct{ client *Client }

// Pools gives the routes of pools.
func (c *Client) Pools() Pools { return Pools{c} }

// List gives every pool.
func (p Pools) List(ctx context.Context) (rest.PoolList, error) { return p.Search(ctx, "", 0) }

// Search gives the pools whose names match a pattern, up to limit unless that is 0.
func (p Pools) Search(ctx context.Context, pattern string, limit int) (rest.PoolList, error) {
	parts := func(page *rest.PoolList) (*[]rest.Pool, int) { return &page.Pools, page.Total }
	return list(ctx, p.client, rest.ListPools, at().with("pool_name_pattern", pattern), limit, parts)
}

// Get gives one pool.
func (p Pools) Get(ctx context.Context, name string) (rest.Pool, error) {
	return ask(ctx, p.client, rest.GetPool, at(name))
}

// Create adds a pool that does not exist yet.
func (p Pools) Create(ctx context.Context, name string, fields rest.PoolFields) (rest.Pool, error) {
	return send(ctx, p.client, rest.CreatePool, at(), rest.NewPool{Name: name, PoolFields: fields})
}

// Patch changes the fields that are not nil. An empty description removes the one that is stored.
func (p Pools) Patch(ctx context.Context, name string, fields rest.PoolFields) (rest.Pool, error) {
	return send(ctx, p.client, rest.PatchPool, at(name), rest.PoolPatch{PoolFields: fields})
}

// Delete removes a pool.
func (p Pools) Delete(ctx context.Context, name string) error {
	return do(ctx, p.client, rest.DeletePool, at(name))
}
