package assetdb

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/callers"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// Listed is an asset with what writes and what reads it.
type Listed struct {
	Row
	Producers, Consumers []Use   `gorm:"-"`
	Aliases              []Alias `gorm:"-"`
	LastEventID          *int64
	LastEventAt          *time.Time
}

// Use is a DAG that is scheduled on an asset, or a task that has it for an outlet.
type Use struct {
	AssetID         int64
	DAGName, TaskID string
	// Since is when the DAG's live version was made.
	Since time.Time
}

// Filter selects assets. Its zero value selects all.
type Filter struct {
	ID                      int64
	NamePattern, URIPattern string
	// DAGNames keeps the assets that one of these DAGs uses. OnlyActive keeps those that any live DAG uses.
	DAGNames   []string
	OnlyActive bool
}

// assetUsed gives the condition that the asset s is used by a DAG d which meets another condition.
func assetUsed(condition string, args ...any) (string, []any) {
	users := " JOIN dags d ON d.id = u.dag_id WHERE " + condition + ")"
	return strings.Join([]string{
		"s.asset_key IN (SELECT u.asset_key FROM asset_outlets u" + users,
		"s.asset_key IN (SELECT u.asset_key FROM asset_needs u" + users,
		"s.name_key IN (SELECT u.asset_key FROM asset_needs u" + users,
		"s.asset_key IN (SELECT k.asset_key FROM asset_alias_links k JOIN asset_needs u ON u.asset_key = k.alias_key" + users,
	}, " OR "), slices.Repeat(args, 4)
}

// List gives a page of assets, and how many match. A team sees the assets that its DAGs use.
func (s *Store) List(ctx context.Context, filter Filter, page paging.Page) ([]Listed, int, error) {
	l := &paging.Listing{
		Columns: "s.*, e.id AS last_event_id, e.created_at AS last_event_at", Key: "s.id", CountFrom: "assets s",
		From: "assets s LEFT JOIN asset_events e ON e.id = (SELECT MAX(event_id) FROM asset_event_keys WHERE asset_key = s.asset_key)",
		Orders: map[string]string{"id": "s.id", "name": "s.name", "uri": "s.uri", "created_at": "s.created_at",
			"updated_at": "s.created_at"},
	}
	usedBy := func(condition string, args ...any) {
		condition, args = assetUsed(condition, args...)
		l.Where(condition, args...)
	}
	if condition, args := s.db.Caller(ctx).Condition("d.id"); args != nil {
		usedBy(condition, args...)
	}
	if len(filter.DAGNames) > 0 {
		usedBy("d.name IN ?", filter.DAGNames)
	}
	if filter.OnlyActive {
		usedBy("NOT d.stale")
	}
	paging.WhereSet(l, "s.id = ?", filter.ID)
	l.Like("s.name", filter.NamePattern)
	l.Like("s.uri", filter.URIPattern)
	assets, total, err := paging.List[Listed](ctx, s.db, l, page)
	if err != nil || len(assets) == 0 {
		return nil, total, err
	}
	return assets, total, s.addAssetUses(ctx, assets)
}

func (s *Store) addAssetUses(ctx context.Context, assets []Listed) error {
	ids := sqldb.DistinctIDs(assets, func(asset Listed) int64 { return asset.ID })
	byID := map[int64]*Listed{}
	for i := range assets {
		byID[assets[i].ID] = &assets[i]
	}
	visible, args := s.db.Caller(ctx).Condition("d.id")
	args = append(args, ids)
	const columns = "SELECT DISTINCT s.id AS asset_id, d.name AS dag_name, v.created_at AS since"
	const dag = " JOIN dags d ON d.id = u.dag_id JOIN dag_versions v ON v.id = d.version_id"
	where := " WHERE NOT d.stale AND " + visible + " AND s.id IN ?"
	producers, err := sqldb.SelectAll[Use](s.db.Read(ctx),
		columns+", u.task_id FROM assets s JOIN asset_outlets u ON u.asset_key = s.asset_key"+dag+where+" ORDER BY dag_name", args...)
	if err != nil {
		return err
	}
	for _, use := range producers {
		byID[use.AssetID].Producers = append(byID[use.AssetID].Producers, use)
	}
	needs := columns + " FROM assets s JOIN asset_needs u ON u.asset_key = "
	consumers, err := sqldb.SelectAll[Use](s.db.Read(ctx),
		needs+"s.asset_key"+dag+where+" UNION "+needs+"s.name_key"+dag+where+" ORDER BY dag_name", slices.Repeat(args, 2)...)
	if err != nil {
		return err
	}
	for _, use := range consumers {
		byID[use.AssetID].Consumers = append(byID[use.AssetID].Consumers, use)
	}
	type link struct {
		Alias
		AssetID int64
	}
	links, err := sqldb.SelectIn[link](s.db.Read(ctx),
		`SELECT a.id, a.name, s.id AS asset_id FROM assets s JOIN asset_alias_links k ON k.asset_key = s.asset_key
		JOIN asset_aliases a ON a.asset_key = k.alias_key WHERE s.id IN ? ORDER BY a.id`, ids)
	for _, link := range links {
		byID[link.AssetID].Aliases = append(byID[link.AssetID].Aliases, link.Alias)
	}
	return err
}

// Get finds an asset by its number.
func (s *Store) Get(ctx context.Context, id int64) (*Listed, error) {
	filter := Filter{ID: cmp.Or(id, -1)}
	assets, _, err := s.List(ctx, filter, paging.Page{Limit: 2})
	if err != nil {
		return nil, err
	}
	if len(assets) > 0 {
		return &assets[0], nil
	}
	caller := s.db.Caller(ctx)
	seen, _, err := s.List(callers.With(ctx, caller.AsViewer()), filter, paging.Page{Limit: 2})
	if err != nil {
		return nil, err
	}
	if len(seen) > 0 {
		return nil, flow.Forbiddenf("that needs the role %s in a DAG that uses asset %d; ask an admin for it", caller.Role, id)
	}
	return nil, flow.NotFoundf("there is no asset %d", id)
}

// ListAliases gives a page of aliases. With an id it gives only that alias. A team sees the aliases that its DAGs are
// scheduled on.
func (s *Store) ListAliases(ctx context.Context, id int64, pattern string, page paging.Page) ([]Alias, int, error) {
	l := &paging.Listing{Columns: "*", From: "asset_aliases", Key: "id", Orders: map[string]string{"id": "id", "name": "name"}}
	if condition, args := s.db.Caller(ctx).Condition("dag_id"); args != nil {
		l.Where("asset_key IN (SELECT asset_key FROM asset_needs WHERE "+condition+")", args...)
	}
	paging.WhereSet(l, "id = ?", id)
	l.Like("name", pattern)
	return paging.List[Alias](ctx, s.db, l, page)
}

// Find gives the assets with a name, a URI or an alias. It finds only assets that a live DAG uses or an event has named.
func (s *Store) Find(ctx context.Context, query flow.AssetQuery) ([]flow.Asset, error) {
	l := &paging.Listing{From: "assets s"}
	switch {
	case query.URI != "":
		l.Where("s.asset_key = ?", query.Key())
	case query.Name != "":
		l.Where("s.name_key = ?", query.Key())
	case query.Alias != "":
		l.Where("s.asset_key IN (SELECT asset_key FROM asset_alias_links WHERE alias_key = ?)", query.Key())
	}
	if query.URI != "" && query.Name != "" {
		l.Where("s.name_key = ?", flow.AssetQuery{Name: query.Name}.Key())
	}
	used, _ := assetUsed("NOT d.stale")
	l.Where(used + " OR EXISTS (SELECT 1 FROM asset_event_keys WHERE asset_key = s.asset_key)")
	return sqldb.SelectAll[flow.Asset](s.db.Read(ctx), "SELECT s.name, s.uri"+l.Source()+" ORDER BY s.id", l.Args...)
}
