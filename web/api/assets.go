package api

import (
	"cmp"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/assetdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
)

// assetGroup is Airflow's default, since definitions record none.
const assetGroup = "asset"

type assetBody struct {
	ID        int64          `json:"id"`
	Name      string         `json:"name"`
	URI       string         `json:"uri"`
	Group     string         `json:"group"`
	Extra     struct{}       `json:"extra"`
	CreatedAt *string        `json:"created_at"`
	UpdatedAt *string        `json:"updated_at"`
	Consumers []assetUseBody `json:"scheduled_dags"`
	Producers []assetUseBody `json:"producing_tasks"`
	Inlets    [0]struct{}    `json:"consuming_tasks"`
	Aliases   []aliasBody    `json:"aliases"`
	LastEvent map[string]any `json:"last_asset_event"`
}

type assetUseBody struct {
	DAGID     string  `json:"dag_id"`
	TaskID    string  `json:"task_id,omitempty"`
	CreatedAt *string `json:"created_at"`
	UpdatedAt *string `json:"updated_at"`
}

type aliasBody struct {
	ID    int64  `json:"id"`
	Name  string `json:"name"`
	Group string `json:"group"`
}

func newAliasBody(alias *assetdb.Alias) aliasBody {
	return aliasBody{alias.ID, alias.Name, assetGroup}
}

func newAssetBody(asset *assetdb.Listed) assetBody {
	use := func(u *assetdb.Use) assetUseBody {
		return assetUseBody{u.DAGName, u.TaskID, stamp(&u.Since), stamp(&u.Since)}
	}
	return assetBody{
		ID: asset.ID, Name: asset.Name, URI: asset.URI, Group: assetGroup, CreatedAt: stamp(&asset.CreatedAt), UpdatedAt: stamp(&asset.CreatedAt),
		Consumers: convert(asset.Consumers, use), Producers: convert(asset.Producers, use), Aliases: convert(asset.Aliases, newAliasBody),
		LastEvent: map[string]any{"id": asset.LastEventID, "timestamp": stamp(asset.LastEventAt)},
	}
}

// assetExpression spells a DAG's schedule as Airflow's details do.
func assetExpression(condition *flow.AssetCondition) map[string]any {
	switch {
	case condition == nil:
		return nil
	case len(condition.All) > 0:
		return map[string]any{"all": convert(condition.All, assetExpression)}
	case len(condition.Any) > 0:
		return map[string]any{"any": convert(condition.Any, assetExpression)}
	case condition.URI != "":
		return map[string]any{"asset": map[string]string{"uri": condition.URI, "group": assetGroup}}
	case condition.Name != "":
		return map[string]any{"asset_ref": map[string]string{"name": condition.Name}}
	}
	return map[string]any{"alias": map[string]string{"name": condition.Alias, "group": assetGroup}}
}

func (a *API) listAssets(c *call) (any, error) {
	filter := assetdb.Filter{
		NamePattern: c.pattern("name_pattern"), URIPattern: c.pattern("uri_pattern"), DAGNames: c.fields("dag_ids"), OnlyActive: valueOr(c.flag("only_active"), true),
	}
	page := c.page()
	if c.fault != nil {
		return nil, c.fault
	}
	assets, total, err := a.Store.Assets.List(c.ctx, filter, page)
	return collection("assets", convert(assets, newAssetBody), total), err
}

func (a *API) asset(c *call) (*assetdb.Listed, error) {
	asset, err := a.Store.Assets.Get(c.ctx, int64(c.pathNumber("asset_id")))
	return asset, cmp.Or(c.fault, err)
}

func (a *API) getAsset(c *call) (any, error) {
	asset, err := a.asset(c)
	if err != nil {
		return nil, err
	}
	return newAssetBody(asset), nil
}

func (a *API) listAliases(c *call) (any, error) {
	pattern, page := c.pattern("name_pattern"), c.page()
	aliases, total, err := a.Store.Assets.ListAliases(c.ctx, 0, pattern, page)
	return collection("asset_aliases", convert(aliases, newAliasBody), total), cmp.Or(c.fault, err)
}

func (a *API) getAlias(c *call) (any, error) {
	id := c.pathID("asset_alias_id")
	aliases, _, err := a.Store.Assets.ListAliases(c.ctx, int64(id), "", paging.Page{Limit: 1})
	return only(convert(aliases, newAliasBody), cmp.Or(c.fault, err), "asset alias", id)
}

// materialize triggers the one DAG that updates an asset.
func (a *API) materialize(c *call) (any, error) {
	asset, err := a.asset(c)
	if err != nil {
		return nil, err
	}
	dagNames := slices.Compact(convert(asset.Producers, func(use *assetdb.Use) string { return use.DAGName }))
	if len(dagNames) == 0 {
		return nil, flow.NotFoundf("no DAG that you may run has the asset %q for an outlet", asset.Name)
	} else if len(dagNames) > 1 {
		return nil, flow.Conflictf("several DAGs update the asset %q; trigger one of %s", asset.Name, strings.Join(dagNames, ", "))
	}
	c.r.SetPathValue("dag", dagNames[0])
	return a.triggerRun(c.inner(nil, struct{}{}))
}
