package dagdb

import (
	"context"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/callers"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/sqltext"
)

// Listed is a DAG as people see it.
type Listed struct {
	Row
	// Broken is set while the DAG's file fails to load. The last good version keeps running meanwhile.
	Broken bool
	Tags   []string `gorm:"-"`
}

// Filter selects DAGs. Its zero value selects all that a file defines.
type Filter struct {
	// IDPattern and TitlePattern match anywhere, in any case, with % and _ as wildcards.
	IDPattern, TitlePattern string
	// Search is plain text, sought in the id, the title, the owners and the tags.
	Search string
	// A DAG needs any one of Owners and any one of Tags, or every tag if AllTags is set.
	Owners, Tags   []string
	AllTags        bool
	Paused, Broken *bool
	LastRunState   flow.State
	IncludeRemoved bool
	// Team is a team that owns the DAG. Failing keeps the DAGs with an unresolved failure.
	Team    string
	Failing bool
	// These go by the latest run too.
	LastRunStates                []flow.State
	LastRunStarted, LastRunEnded paging.Span
	// AssetPattern is sought in the names and URIs of the assets that the DAG is scheduled on.
	OnAssets     *bool
	AssetPattern string
	// Favorite goes by the marks of User.
	Favorite *bool
	User     string
}

const (
	dagBroken  = "d.file IN (SELECT file FROM problems WHERE is_error)"
	dagColumns = "d.*, " + dagBroken + " AS broken"
	dagHasTag  = "EXISTS (SELECT 1 FROM dag_tags t WHERE t.dag_id = d.id AND "
)

// failingDAGs is a query for the numbers of the DAGs with an unresolved failure.
const failingDAGs = dialect.SelectInOrder + "r.dag_id FROM instances i CROSS JOIN runs r WHERE r.id = i.run_id AND " + sqltext.Unresolved

// ofLastRun gives a column of the DAG's latest run. It orders by the DAG too, or MySQL would sort each DAG's runs.
func ofLastRun(column string) string {
	return "(SELECT r." + column + " FROM runs r WHERE r.dag_id = d.id AND r." + sqltext.InHistory +
		" ORDER BY r.dag_id DESC, r.run_after DESC, r.id DESC LIMIT 1)"
}

var dagOrders = map[string]string{
	"dag_id": "d.name", "dag_display_name": sqltext.DAGTitle, "next_dagrun": "d.next_interval_start",
	"last_run_state": ofLastRun("state"), "last_run_start_date": ofLastRun("started_at"),
}

// List gives a page of DAGs, and how many match.
func (s *Store) List(ctx context.Context, filter Filter, page paging.Page) ([]Listed, int, error) {
	l := &paging.Listing{Columns: dagColumns, From: "dags d", Orders: dagOrders, Key: "d.name"}
	filter.apply(l)
	l.Visible(s.db.Caller(ctx), "d.id")
	dags, total, err := paging.List[Listed](ctx, s.db, l, page)
	if err != nil {
		return nil, 0, err
	}
	return dags, total, s.addTags(ctx, dags)
}

// VisibleTo gives a listing of the DAGs d that a caller acts in.
func VisibleTo(caller callers.Caller) *paging.Listing {
	l := &paging.Listing{From: "dags d"}
	l.Visible(caller, "d.id")
	return l
}

func (f Filter) apply(l *paging.Listing) {
	if !f.IncludeRemoved {
		l.Where("NOT d.stale")
	}
	l.Like("d.name", f.IDPattern)
	l.Like(sqltext.DAGTitle, f.TitlePattern)
	if f.Search != "" {
		places := []string{paging.LikeCondition("d.name"), paging.LikeCondition("d.display_name"), paging.LikeCondition("d.owners"),
			dagHasTag + paging.LikeCondition("t.name") + ")"}
		l.Where(strings.Join(places, " OR "), slices.Repeat(paging.LikeArgs(paging.Literally(f.Search)), len(places))...)
	}
	if len(f.Owners) > 0 {
		anyOwner := slices.Repeat([]string{paging.LikeCondition("d.owners")}, len(f.Owners))
		l.Where(strings.Join(anyOwner, " OR "), slices.Concat(sqldb.Collect(f.Owners, paging.LikeArgs)...)...)
	}
	if f.AllTags {
		for _, tag := range f.Tags {
			l.Where(dagHasTag+"t.name = ?)", tag)
		}
	} else if len(f.Tags) > 0 {
		l.Where(dagHasTag+"t.name IN ?)", f.Tags)
	}
	paging.WhereSet(l, "d.id IN (SELECT dag_id FROM dag_teams WHERE team = ?)", f.Team)
	if f.Failing {
		l.Where("d.id IN (" + failingDAGs + ")")
	}
	paging.WhereSet(l, "d.paused = ?", f.Paused)
	paging.WhereSet(l, "("+dagBroken+") = ?", f.Broken)
	paging.WhereSet(l, ofLastRun("state")+" = ?", f.LastRunState)
	paging.WhereIn(l, ofLastRun("state"), f.LastRunStates)
	l.Within(ofLastRun("started_at"), f.LastRunStarted)
	l.Within(ofLastRun("ended_at"), f.LastRunEnded)
	paging.WhereSet(l, "(d.id IN (SELECT dag_id FROM asset_needs)) = ?", f.OnAssets)
	if f.AssetPattern != "" {
		needs := func(key string) string {
			return "d.id IN (SELECT u.dag_id FROM assets s JOIN asset_needs u ON u.asset_key = " + key + " WHERE " +
				paging.LikeCondition("s.name") + " OR " + paging.LikeCondition("s.uri") + ")"
		}
		l.Where(needs("s.asset_key")+" OR "+needs("s.name_key"), slices.Repeat(paging.LikeArgs(f.AssetPattern), 4)...)
	}
	if f.Favorite != nil {
		l.Where("(d.id IN (SELECT dag_id FROM favorites WHERE user_name = ?)) = ?", f.User, *f.Favorite)
	}
}

// Listed finds a DAG by its id, even if no file defines the DAG any more.
func (s *Store) Listed(ctx context.Context, name string) (*Listed, error) {
	dag, err := sqldb.SelectOne[Listed](s.db.Read(ctx), callers.NoDAG(name), "SELECT "+dagColumns+" FROM dags d WHERE d.name = ?", name)
	if err != nil {
		return nil, err
	}
	if err := s.db.Caller(ctx).Check(dag.Name, dag.Owners); err != nil {
		return nil, err
	}
	dags := []Listed{*dag}
	return &dags[0], s.addTags(ctx, dags)
}
