package dags

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/mask"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

// latestVersion gives the DAG that the path names, with its latest definition.
func (h *Handler) latestVersion(c *route.Call) (*dagdb.Listed, *flow.Version, error) {
	dag, err := h.DAGs.Listed(c.Ctx, c.Path("dag"))
	if err != nil {
		return nil, nil, err
	}
	version, err := h.Versions.Get(c.Ctx, dag.VersionID)
	return dag, version, err
}

func (h *Handler) getDetails(c *route.Call) (rest.DAGDetails, error) {
	dag, version, err := h.latestVersion(c)
	if err != nil {
		return rest.DAGDetails{}, err
	}
	label, err := h.Versions.Label(c.Ctx, version.ID)
	if err != nil {
		return rest.DAGDetails{}, err
	}
	favorite, err := h.DAGs.IsFavorite(c.Ctx, c.User, &dag.Row)
	if err != nil {
		return rest.DAGDetails{}, err
	}
	described, err := h.describe(c.Ctx, dag)
	if err != nil {
		return rest.DAGDetails{}, err
	}
	definition := version.DAG
	details := rest.DAGDetails{
		DAG: described.Body, Favorite: favorite, Doc: wire.OrNull(definition.Doc), Params: paramBodies(c.Ctx, version),
		Catchup: definition.Catchup, Timezone: definition.Timezone, PausedAtCreation: definition.PausedAtCreation,
		StartDate: wire.TimeOrNull(definition.StartDate), EndDate: wire.TimeOrNull(definition.EndDate),
		LastParsed: wire.Time(dag.LoadedAt), Concurrency: definition.MaxActiveTasks, NativeTemplates: definition.NativeTemplates,
		Version: versionBody(version.ID, label, dag.Name, dag.Title()),
	}
	if timeout := definition.RunTimeout; timeout != nil {
		details.RunTimeout = new("PT" + strconv.FormatFloat(float64(*timeout), 'f', -1, 64) + "S")
	}
	if definition.Assets != nil {
		details.AssetExpression = new(assetExpression(definition.Assets))
	}
	return details, nil
}

func paramBodies(ctx context.Context, version *flow.Version) map[string]rest.Param {
	screen := masking.Of(ctx)
	bodies := map[string]rest.Param{}
	for _, param := range version.DAG.Params {
		body := rest.Param{Value: screen.JSON(param.Name, param.Default), Description: wire.OrNull(param.Description), Schema: param.Schema}
		if screen.ContainsSecret(version, param) {
			body.Value = json.RawMessage(`"` + mask.Hidden + `"`)
			body.Schema = nil
		}
		if body.Schema == nil {
			body.Schema = json.RawMessage("{}")
		}
		bodies[param.Name] = body
	}
	return bodies
}

func assetExpression(condition *flow.AssetCondition) rest.AssetExpression {
	switch {
	case len(condition.All) > 0:
		return rest.AssetExpression{All: wire.List(condition.All, assetExpression)}
	case len(condition.Any) > 0:
		return rest.AssetExpression{Any: wire.List(condition.Any, assetExpression)}
	case condition.URI != "":
		return rest.AssetExpression{Asset: &rest.AssetByURI{URI: condition.URI, Group: rest.AssetGroup}}
	case condition.Name != "":
		return rest.AssetExpression{Ref: &rest.AssetByName{Name: condition.Name}}
	default:
		return rest.AssetExpression{Alias: &rest.AssetByAlias{Name: condition.Alias, Group: rest.AssetGroup}}
	}
}
