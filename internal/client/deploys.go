package client

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/rest"
)

// Deploys reads the contents that the DAG folder has had, and rolls them back.
type Deploys struct{ client *Client }

// Deploys gives the routes of deploys.
func (c *Client) Deploys() Deploys { return Deploys{c} }

// List gives the latest deploys, up to limit unless that is 0.
func (d Deploys) List(ctx context.Context, limit int) (rest.DeployList, error) {
	parts := func(page *rest.DeployList) (*[]rest.Deploy, int) { return &page.Deploys, page.Total }
	return list(ctx, d.client, rest.ListDeploys, at(), limit, parts)
}

// RollBack keeps an earlier deploy live. to is a commit, a deploy's id, or empty for one change back.
func (d Deploys) RollBack(ctx context.Context, to string) (rest.Pin, error) {
	return send(ctx, d.client, rest.RollBack, at(), rest.RollbackRequest{To: to})
}

// Resume ends a rollback.
func (d Deploys) Resume(ctx context.Context) error {
	return do(ctx, d.client, rest.ResumeDeploys, at())
}

// Problems gives every error and warning from loading the DAG files.
func (d Deploys) Problems(ctx context.Context) (rest.ProblemList, error) {
	parts := func(page *rest.ProblemList) (*[]rest.Problem, int) { return &page.Problems, page.Total }
	return list(ctx, d.client, rest.ListProblems, at(), 0, parts)
}

// ImportErrors gives the errors alone, up to limit unless that is 0.
func (d Deploys) ImportErrors(ctx context.Context, limit int) (rest.ImportErrorList, error) {
	parts := func(page *rest.ImportErrorList) (*[]rest.ImportError, int) { return &page.Errors, page.Total }
	return list(ctx, d.client, rest.ListImportErrors, at(), limit, parts)
}
