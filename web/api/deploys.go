package api

import (
	"cmp"

	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
)

type deployBody struct {
	ID        int64   `json:"id"`
	Commit    string  `json:"commit"`
	Subject   string  `json:"subject"`
	Author    string  `json:"author"`
	CreatedAt *string `json:"created_at"`
	Live      bool    `json:"live"`
	Rollback  bool    `json:"rollback"`
}

func newDeployBody(d, live *deploydb.Deploy) *deployBody {
	if d == nil {
		return nil
	}
	return &deployBody{d.ID, d.CommitHash, d.Subject, d.Author, stamp(&d.CreatedAt), live != nil && d.ID == live.ID, d.IsRollback}
}

type pinBody struct {
	DeployID int64   `json:"deploy_id"`
	Commit   string  `json:"commit"`
	By       string  `json:"by"`
	At       *string `json:"at"`
}

func newPinBody(r *deploydb.Rollback) *pinBody {
	if r == nil {
		return nil
	}
	return &pinBody{r.DeployID, r.CommitHash, r.AskedBy, stamp(&r.AskedAt)}
}

func (a *API) listDeploys(c *call) (any, error) {
	page := c.page()
	if c.fault != nil {
		return nil, c.fault
	}
	deploys, total, listErr := a.Store.Deploys.List(c.ctx, page)
	live, liveErr := a.Store.Deploys.Live(c.ctx)
	rollback, err := a.Store.Deploys.CurrentRollback(c.ctx)
	return map[string]any{
		"deploys":       convert(deploys, func(d *deploydb.Deploy) *deployBody { return newDeployBody(d, live) }),
		"total_entries": total, "pinned": newPinBody(rollback),
	}, cmp.Or(listErr, liveErr, err)
}

func (a *API) rollBack(c *call) (any, error) {
	var body struct {
		To string `json:"to"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	rollback, err := a.Store.Deploys.RollBack(c.ctx, body.To, c.user)
	return newPinBody(rollback), err
}

func (a *API) resume(c *call) (any, error) {
	return map[string]any{"pinned": nil}, a.Store.Deploys.Resume(c.ctx)
}

func (a *API) getCluster(c *call) (any, error) {
	leader, err := a.Store.Terms.Leadership(c.ctx)
	if err != nil {
		return nil, err
	}
	live, liveErr := a.Store.Deploys.Live(c.ctx)
	rollback, rollbackErr := a.Store.Deploys.CurrentRollback(c.ctx)
	workers, err := a.workers(c)
	return map[string]any{
		"leader": map[string]any{"identity": leader.Holder, "term": leader.Term, "heartbeat_at": stamp(leader.HeartbeatAt), "healthy": leader.Alive()},
		"deploy": newDeployBody(live, live), "pinned": newPinBody(rollback), "workers": workers,
	}, cmp.Or(liveErr, rollbackErr, err)
}
