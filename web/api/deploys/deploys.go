// Package deploys serves the contents that the DAG folder has had, rollbacks, and the problems found in the files.
package deploys

import (
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
)

// Handler serves the routes of deploys.
type Handler struct {
	Deploys *deploydb.Store
}

// Routes lists the routes of deploys.
func (h *Handler) Routes() []route.Route {
	return []route.Route{
		route.New(rest.ListDeploys, route.Viewer, h.list),
		route.WithBody(rest.RollBack, route.SiteOperator, h.rollBack),
		route.New(rest.ResumeDeploys, route.SiteOperator, h.resume),
		route.New(rest.ListProblems, route.Viewer, h.listProblems),
		route.New(rest.ListImportErrors, route.Viewer, h.ListImportErrors),
		route.New(rest.GetImportError, route.Viewer, h.getImportError),
	}
}

// Body gives a deploy as the API shows it. live may be nil.
func Body(deploy, live *deploydb.Deploy) rest.Deploy {
	return rest.Deploy{
		ID: deploy.ID, Commit: deploy.CommitHash, Subject: deploy.Subject, Author: deploy.Author, CreatedAt: wire.Time(deploy.CreatedAt),
		Live: live != nil && deploy.ID == live.ID, Rollback: deploy.IsRollback,
	}
}

// PinBody gives null when there is no rollback.
func PinBody(rollback *deploydb.Rollback) *rest.Pin {
	if rollback == nil {
		return nil
	}
	return &rest.Pin{DeployID: rollback.DeployID, Commit: rollback.CommitHash, By: rollback.AskedBy, At: wire.Time(rollback.AskedAt)}
}

func (h *Handler) list(c *route.Call) (rest.DeployList, error) {
	page := c.Page()
	if err := c.Fault(); err != nil {
		return rest.DeployList{}, err
	}
	listed, total, err := h.Deploys.List(c.Ctx, page)
	if err != nil {
		return rest.DeployList{}, err
	}
	live, err := h.Deploys.Live(c.Ctx)
	if err != nil {
		return rest.DeployList{}, err
	}
	rollback, err := h.Deploys.CurrentRollback(c.Ctx)
	if err != nil {
		return rest.DeployList{}, err
	}
	bodies := wire.List(listed, func(deploy *deploydb.Deploy) rest.Deploy { return Body(deploy, live) })
	return rest.DeployList{Deploys: bodies, Total: total, Pinned: PinBody(rollback)}, nil
}

func (h *Handler) rollBack(c *route.Call, body route.Body[rest.RollbackRequest]) (rest.Pin, error) {
	request, err := body.Read()
	if err != nil {
		return rest.Pin{}, err
	}
	rollback, err := h.Deploys.RollBack(c.Ctx, request.To, c.User)
	if err != nil {
		return rest.Pin{}, err
	}
	return *PinBody(rollback), nil
}

func (h *Handler) resume(c *route.Call) (rest.Resumed, error) {
	return rest.Resumed{}, h.Deploys.Resume(c.Ctx)
}
