package client

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/rest"
)

// Holds keeps tasks from running, and lets them go again.
type Holds struct{ client *Client }

// Holds gives the routes of holds, skips and freezes.
func (c *Client) Holds() Holds { return Holds{c} }

// List gives every hold.
func (h Holds) List(ctx context.Context) (rest.HoldList, error) {
	return ask(ctx, h.client, rest.ListHolds, at())
}

// Create gives the holds that it has made, one for each run of the date.
func (h Holds) Create(ctx context.Context, dagID string, request rest.HoldRequest) (rest.HoldList, error) {
	return send(ctx, h.client, rest.CreateHolds, at(dagID), request)
}

// Release gives the holds that it has removed.
func (h Holds) Release(ctx context.Context, dagID string, selection rest.HoldSelection) (rest.HoldList, error) {
	return send(ctx, h.client, rest.ReleaseHolds, at(dagID), selection)
}
