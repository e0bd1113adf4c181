package store

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// ListedAsset is an asset with what writes and what reads it.
type ListedAsset struct {
	AssetRow
	Producers, Consumers []AssetUse   `gorm:"-"`
	Aliases              []AssetAlias `gorm:"-"`
	LastEventID          *int64
	LastEventAt          *time.Time
}

// AssetUse is a DAG that is scheduled on an asset, or a task that has it for an outlet.
type AssetUse struct {
	AssetID         int64
	DAGName, TaskID string
	// Since is when the DAG's live version was made.
	Since time.Time
}

// AssetFilter selects assets. Its zero value selects all.
type AssetFilter struct {
	ID                      int64
	NamePattern, URIPattern string
	// DAGNames keeps those that one of these DAGs uses, and OnlyActive those that any live DAG does.
	DAGNames   []string
	OnlyActive bool
}

// assetUsed is a condition on the asset s: that a DAG d, of which another condition holds, uses it.
func assetUsed(condition string, args ...any) (string, []any) {
	users := " JOIN dags d ON d.id = u.dag_id WHERE " + condition + ")"
	return strings.Join([]string{
		"s.asset_key IN (SELECT u.asset_key FROM asset_outlets u" + users,
		"s.asset_key IN (SELECT u.asset_key FROM asset_needs u" + users,
		"s.name_key IN (SELECT u.asset_key FROM asset_needs u" + users,
		"s.asset_key IN (SELECT k.asset_key FROM asset_alias_links k JOIN asset_needs u ON u.asset_key = k.alias_key" + users,
	}, " OR "), slices.Repeat(args, 4)
}

// ListAssets gives a page of assets, and how many match. A team has those that its DAGs use.
func (s *Store) ListAssets(ctx context.Context, filter AssetFilter, page Page) ([]ListedAsset, int, error) {
	l := &listing{
		columns: "s.*, e.id AS last_event_id, e.created_at AS last_event_at", key: "s.id", countFrom: "assets s",
		from:   "assets s LEFT JOIN asset_events e ON e.id = (SELECT MAX(event_id) FROM asset_event_keys WHERE asset_key = s.asset_key)",
		orders: map[string]string{"id": "s.id", "name": "s.name", "uri": "s.uri", "created_at": "s.created_at", "updated_at": "s.created_at"},
	}
	usedBy := func(condition string, args ...any) {
		condition, args = assetUsed(condition, args...)
		l.where(condition, args...)
	}
	if condition, args := inPurview(ctx, "d.id"); args != nil {
		usedBy(condition, args...)
	}
	if len(filter.DAGNames) > 0 {
		usedBy("d.name IN ?", filter.DAGNames)
	}
	if filter.OnlyActive {
		usedBy("NOT d.stale")
	}
	whereSet(l, "s.id = ?", filter.ID)
	l.like("s.name", filter.NamePattern)
	l.like("s.uri", filter.URIPattern)
	assets, total, err := list[ListedAsset](ctx, s, l, page)
	if err != nil || len(assets) == 0 {
		return nil, total, err
	}
	return assets, total, s.addAssetUses(ctx, assets)
}

func (s *Store) addAssetUses(ctx context.Context, assets []ListedAsset) error {
	ids := distinct(assets, func(asset ListedAsset) int64 { return asset.ID })
	byID := map[int64]*ListedAsset{}
	for i := range assets {
		byID[assets[i].ID] = &assets[i]
	}
	visible, args := inPurview(ctx, "d.id")
	args = append(args, ids)
	const columns, dag = "SELECT DISTINCT s.id AS asset_id, d.name AS dag_name, v.created_at AS since", " JOIN dags d ON d.id = u.dag_id JOIN dag_versions v ON v.id = d.version_id"
	where := " WHERE NOT d.stale AND " + visible + " AND s.id IN ?"
	producers, err := selectAll[AssetUse](s.read(ctx), columns+", u.task_id FROM assets s JOIN asset_outlets u ON u.asset_key = s.asset_key"+dag+where+" ORDER BY dag_name", args...)
	if err != nil {
		return err
	}
	for _, use := range producers {
		byID[use.AssetID].Producers = append(byID[use.AssetID].Producers, use)
	}
	needs := columns + " FROM assets s JOIN asset_needs u ON u.asset_key = "
	consumers, err := selectAll[AssetUse](s.read(ctx), needs+"s.asset_key"+dag+where+" UNION "+needs+"s.name_key"+dag+where+" ORDER BY dag_name", slices.Repeat(args, 2)...)
	if err != nil {
		return err
	}
	for _, use := range consumers {
		byID[use.AssetID].Consumers = append(byID[use.AssetID].Consumers, use)
	}
	type link struct {
		AssetAlias
		AssetID int64
	}
	links, err := selectIn[link](s.read(ctx), `SELECT a.id, a.name, s.id AS asset_id FROM assets s JOIN asset_alias_links k ON k.asset_key = s.asset_key
		JOIN asset_aliases a ON a.asset_key = k.alias_key WHERE s.id IN ? ORDER BY a.id`, ids)
	for _, link := range links {
		byID[link.AssetID].Aliases = append(byID[link.AssetID].Aliases, link.AssetAlias)
	}
	return err
}

// ListedAsset finds an asset by its number.
func (s *Store) ListedAsset(ctx context.Context, id int64) (*ListedAsset, error) {
	filter := AssetFilter{ID: cmp.Or(id, -1)}
	b := boundsOf(ctx)
	assets, _, err := s.ListAssets(ctx, filter, Page{Limit: 2})
	if len(assets) > 0 {
		return &assets[0], err
	}
	if err == nil && !b.acts.All {
		assets, _, err = s.ListAssets(context.WithValue(ctx, boundsKey{}, bounds{acts: b.sees}), filter, Page{Limit: 2})
		if len(assets) > 0 {
			return nil, flow.Forbiddenf("that needs the role %s in a DAG that uses asset %d; ask an admin for it", b.role, id)
		}
	}
	return nil, cmp.Or(err, flow.NotFoundf("there is no asset %d", id))
}

// ListAssetAliases gives a page of aliases, or with an id that one alone. A team has those that its DAGs are scheduled on.
func (s *Store) ListAssetAliases(ctx context.Context, id int64, pattern string, page Page) ([]AssetAlias, int, error) {
	l := &listing{columns: "*", from: "asset_aliases", key: "id", orders: map[string]string{"id": "id", "name": "name"}}
	if condition, args := inPurview(ctx, "dag_id"); args != nil {
		l.where("asset_key IN (SELECT asset_key FROM asset_needs WHERE "+condition+")", args...)
	}
	whereSet(l, "id = ?", id)
	l.like("name", pattern)
	return list[AssetAlias](ctx, s, l, page)
}
