package client

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/rest"
)

// Backfills makes and steers backfills.
type Backfills struct{ client *Client }

// Backfills gives the routes of backfills.
func (c *Client) Backfills() Backfills { return Backfills{c} }

// List gives every backfill, the latest first.
func (b Backfills) List(ctx context.Context) (rest.BackfillList, error) {
	parts := func(page *rest.BackfillList) (*[]rest.Backfill, int) { return &page.Backfills, page.Total }
	return list(ctx, b.client, rest.ListBackfills, at(), 0, parts)
}

// Create makes a backfill, or says what it would make.
func (b Backfills) Create(ctx context.Context, request rest.BackfillRequest) (rest.BackfillResult, error) {
	return send(ctx, b.client, rest.CreateBackfill, at(), request)
}

// Get gives a backfill with its task instances.
func (b Backfills) Get(ctx context.Context, id int64) (rest.BackfillDetails, error) {
	return ask(ctx, b.client, rest.GetBackfill, atID(id))
}

// Progress gives a backfill without its task instances, which is cheap enough to poll.
func (b Backfills) Progress(ctx context.Context, id int64) (rest.Backfill, error) {
	details, err := ask(ctx, b.client, rest.GetBackfill, atID(id).withFlag("task_instances", false))
	return details.Backfill, err
}

// Pause starts no more of a backfill's tasks.
func (b Backfills) Pause(ctx context.Context, id int64) (rest.DatedInstanceList, error) {
	return ask(ctx, b.client, rest.PauseBackfill, atID(id))
}

// Unpause lets a backfill go on.
func (b Backfills) Unpause(ctx context.Context, id int64) (rest.DatedInstanceList, error) {
	return ask(ctx, b.client, rest.UnpauseBackfill, atID(id))
}

// Cancel stops a backfill with its running tasks.
func (b Backfills) Cancel(ctx context.Context, id int64) (rest.DatedInstanceList, error) {
	return ask(ctx, b.client, rest.CancelBackfill, atID(id))
}

// Retry runs again what failed or was cancelled, and gives those task instances.
func (b Backfills) Retry(ctx context.Context, id int64) (rest.DatedInstanceList, error) {
	return ask(ctx, b.client, rest.RetryBackfill, atID(id))
}
