package api

import (
	"cmp"
	"errors"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

type poolBody struct {
	Name            string  `json:"name"`
	Slots           int     `json:"slots"`
	Description     *string `json:"description"`
	IncludeDeferred bool    `json:"include_deferred"`
	Occupied        int     `json:"occupied_slots"`
	Running         int     `json:"running_slots"`
	Queued          int     `json:"queued_slots"`
	Scheduled       int     `json:"scheduled_slots"`
	Open            int     `json:"open_slots"`
	Deferred        int     `json:"deferred_slots"`
}

// poolFields is what a request may set. No task is ever deferred, so include_deferred has nothing to count.
type poolFields struct {
	Slots           *int    `json:"slots"`
	Description     *string `json:"description"`
	IncludeDeferred bool    `json:"include_deferred"`
}

type newPool struct {
	Name string `json:"name"`
	poolFields
}

func poolName(pool poolBody) string { return pool.Name }

var poolOrders = orders[poolBody]{"id": by(poolName), "name": by(poolName), "pool": by(poolName)}

func (a *API) pools(c *call) ([]poolBody, error) {
	pools, err := a.Store.Pools.All(c.ctx)
	err = cmp.Or(c.fault, err)
	if err != nil {
		return nil, err
	}
	uses, err := a.Store.Pools.Uses(c.ctx)
	return convert(pools, func(pool *flow.Pool) poolBody {
		use := uses[pool.Name]
		body := poolBody{
			Name: pool.Name, Slots: pool.Slots, Description: orNull(pool.Description),
			Occupied: use.Running + use.Queued, Running: use.Running, Queued: use.Queued, Scheduled: use.Scheduled, Open: pool.Slots,
		}
		if pool.Slots >= 0 {
			body.Open = max(pool.Slots-body.Occupied, 0)
		}
		return body
	}), err
}

func (a *API) pool(c *call, name string) (*poolBody, error) {
	pools, err := a.pools(c)
	if err != nil {
		return nil, err
	}
	for i := range pools {
		if pools[i].Name == name {
			return &pools[i], nil
		}
	}
	return nil, flow.NotFoundf("there is no pool %q", name)
}

func (a *API) listPools(c *call) (any, error) {
	pattern := c.pattern("pool_name_pattern")
	page := c.page()
	pools, err := a.pools(c)
	if err != nil {
		return nil, err
	}
	pools = matching(pools, pattern, poolName)
	shown, err := poolOrders.page(pools, page)
	return collection("pools", shown, len(pools)), err
}

func (a *API) getPool(c *call) (any, error) { return a.pool(c, c.r.PathValue("name")) }

func (a *API) createPool(c *call) (any, error) {
	var body newPool
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	if body.Name == "" {
		return nil, missingField("name")
	}
	_, err := a.pool(c, body.Name)
	err = c.mustBeNew(err, "pool", body.Name)
	if err != nil {
		return nil, err
	}
	pool, err := a.putPool(c, body.Name, body.poolFields)
	return created{pool}, err
}

func (a *API) patchPool(c *call) (any, error) {
	pool, err := a.pool(c, c.r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	patch := struct {
		Name string `json:"pool"`
		poolFields
	}{pool.Name, poolFields{Slots: &pool.Slots, Description: pool.Description}}
	if err := c.decodePatch(&patch); err != nil {
		return nil, err
	}
	if err := sameName("pool", patch.Name, pool.Name); err != nil {
		return nil, err
	}
	return a.putPool(c, pool.Name, patch.poolFields)
}

func (a *API) putPool(c *call, name string, fields poolFields) (*poolBody, error) {
	if fields.Slots == nil {
		return nil, missingField("slots")
	}
	if err := a.Store.Pools.Set(c.ctx, flow.Pool{Name: name, Slots: *fields.Slots, Description: valueOr(fields.Description, "")}); err != nil {
		return nil, err
	}
	return a.pool(c, name)
}

func (a *API) deletePool(c *call) (any, error) {
	return noContent{}, a.Store.Pools.Delete(c.ctx, c.r.PathValue("name"))
}

// mustBeNew turns the outcome of looking a name up into that of creating it.
func (c *call) mustBeNew(lookUp error, kind, name string) error {
	if errors.Is(lookUp, flow.ErrNotFound) || lookUp == nil && c.replace {
		return nil
	}
	return cmp.Or(lookUp, flow.Conflictf("there is already a %s %q; PATCH changes it", kind, name))
}

func sameName(field, given, current string) error {
	if given != current {
		return edge.BadField("body", field, "must be %q, as in the path", current)
	}
	return nil
}
