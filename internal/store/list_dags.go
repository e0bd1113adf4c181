package store

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// ListedDAG is a DAG as people see it.
type ListedDAG struct {
	DAG
	// Broken is set while its file fails to load, and its last good version runs on.
	Broken bool
	Tags   []string `gorm:"-"`
}

// Title is the DAG's display name, or its id.
func (d *DAG) Title() string { return cmp.Or(d.DisplayName, d.Name) }

// DAGFilter selects DAGs. Its zero value selects all that a file defines.
type DAGFilter struct {
	// IDPattern and TitlePattern match anywhere, in any case, with % and _ as wildcards.
	IDPattern, TitlePattern string
	// Search is plain text, sought in the id, the title, the owners and the tags.
	Search string
	// A DAG needs any one of Owners and any one of Tags, or every tag if AllTags is set.
	Owners, Tags   []string
	AllTags        bool
	Paused, Broken *bool
	LastRunState   flow.State
	IncludeStale   bool
	// Team is one of those that own it, and Failing keeps those with an unresolved failure.
	Team    string
	Failing bool
	// These go by the latest run too.
	LastRunStates                []flow.State
	LastRunStarted, LastRunEnded Span
	// AssetPattern is sought in the names and URIs of the assets that it is scheduled on.
	OnAssets     *bool
	AssetPattern string
	// Favorite goes by the marks of User.
	Favorite *bool
	User     string
}

const (
	dagTitle   = "COALESCE(NULLIF(d.display_name, ''), d.name)"
	dagBroken  = "d.file IN (SELECT file FROM problems WHERE is_error)"
	dagColumns = "d.*, " + dagBroken + " AS broken"
	dagHasTag  = "EXISTS (SELECT 1 FROM dag_tags t WHERE t.dag_id = d.id AND "
)

// ofLastRun orders by the DAG too, or MySQL would sort the runs of each.
func ofLastRun(column string) string {
	return "(SELECT r." + column + " FROM runs r WHERE r.dag_id = d.id AND r." + inHistory + " ORDER BY r.dag_id DESC, r.run_after DESC, r.id DESC LIMIT 1)"
}

var dagOrders = map[string]string{
	"dag_id": "d.name", "dag_display_name": dagTitle, "next_dagrun": "d.next_interval_start",
	"last_run_state": ofLastRun("state"), "last_run_start_date": ofLastRun("started_at"),
}

// ListDAGs gives a page of DAGs, and how many match.
func (s *Store) ListDAGs(ctx context.Context, filter DAGFilter, page Page) ([]ListedDAG, int, error) {
	l := &listing{columns: dagColumns, from: "dags d", orders: dagOrders, key: "d.name"}
	filter.apply(l)
	l.inPurview(ctx, "d.id")
	dags, total, err := list[ListedDAG](ctx, s, l, page)
	if err != nil {
		return nil, 0, err
	}
	return dags, total, s.addTags(ctx, dags)
}

func dagsWithin(ctx context.Context) *listing {
	l := &listing{from: "dags d"}
	l.inPurview(ctx, "d.id")
	return l
}

func (f DAGFilter) apply(l *listing) {
	if !f.IncludeStale {
		l.where("NOT d.stale")
	}
	l.like("d.name", f.IDPattern)
	l.like(dagTitle, f.TitlePattern)
	if f.Search != "" {
		places := []string{likeCondition("d.name"), likeCondition("d.display_name"), likeCondition("d.owners"), dagHasTag + likeCondition("t.name") + ")"}
		l.where(strings.Join(places, " OR "), slices.Repeat(likeArgs(likeEscaper.Replace(f.Search)), len(places))...)
	}
	if len(f.Owners) > 0 {
		l.where(strings.Join(slices.Repeat([]string{likeCondition("d.owners")}, len(f.Owners)), " OR "), slices.Concat(collect(f.Owners, likeArgs)...)...)
	}
	if f.AllTags {
		for _, tag := range f.Tags {
			l.where(dagHasTag+"t.name = ?)", tag)
		}
	} else if len(f.Tags) > 0 {
		l.where(dagHasTag+"t.name IN ?)", f.Tags)
	}
	whereSet(l, "d.id IN (SELECT dag_id FROM dag_teams WHERE team = ?)", f.Team)
	if f.Failing {
		l.where("d.id IN (" + failingDAGs + ")")
	}
	whereSet(l, "d.paused = ?", f.Paused)
	whereSet(l, "("+dagBroken+") = ?", f.Broken)
	whereSet(l, ofLastRun("state")+" = ?", f.LastRunState)
	whereIn(l, ofLastRun("state"), f.LastRunStates)
	l.within(ofLastRun("started_at"), f.LastRunStarted)
	l.within(ofLastRun("ended_at"), f.LastRunEnded)
	whereSet(l, "(d.id IN (SELECT dag_id FROM asset_needs)) = ?", f.OnAssets)
	if f.AssetPattern != "" {
		needs := func(key string) string {
			return "d.id IN (SELECT u.dag_id FROM assets s JOIN asset_needs u ON u.asset_key = " + key + " WHERE " + likeCondition("s.name") + " OR " + likeCondition("s.uri") + ")"
		}
		l.where(needs("s.asset_key")+" OR "+needs("s.name_key"), slices.Repeat(likeArgs(f.AssetPattern), 4)...)
	}
	if f.Favorite != nil {
		l.where("(d.id IN (SELECT dag_id FROM favorites WHERE user_name = ?)) = ?", f.User, *f.Favorite)
	}
}

// ListedDAG finds a DAG by its id, also one that no file defines any more.
func (s *Store) ListedDAG(ctx context.Context, name string) (*ListedDAG, error) {
	dags, err := selectAll[ListedDAG](s.read(ctx), "SELECT "+dagColumns+" FROM dags d WHERE d.name = ?", name)
	if err != nil {
		return nil, err
	}
	if len(dags) == 0 {
		return nil, noDAG(name)
	}
	if err := checkPurview(ctx, &dags[0].DAG); err != nil {
		return nil, err
	}
	return &dags[0], s.addTags(ctx, dags)
}

func (s *Store) addTags(ctx context.Context, dags []ListedDAG) error {
	type tagRow struct {
		DAGID int64
		Name  string
	}
	rows, err := selectIn[tagRow](s.read(ctx), "SELECT dag_id, name FROM dag_tags WHERE dag_id IN ? ORDER BY name",
		collect(dags, func(dag ListedDAG) int64 { return dag.ID }))
	tags := map[int64][]string{}
	for _, row := range rows {
		tags[row.DAGID] = append(tags[row.DAGID], row.Name)
	}
	for i := range dags {
		dags[i].Tags = tags[dags[i].ID]
	}
	return err
}

// VersionLabel tells a DAG's versions apart.
type VersionLabel struct {
	Number    int
	CreatedAt time.Time
	// CommitHash is empty for a folder that did not come from git.
	CommitHash string
}

// VersionLabel gives the label of one version.
func (s *Store) VersionLabel(ctx context.Context, id int64) (*VersionLabel, error) {
	return selectOne[VersionLabel](s.read(ctx), flow.NotFoundf("there is no DAG version %d", id),
		"SELECT v.number, v.created_at, p.commit_hash FROM dag_versions v JOIN deploys p ON p.id = v.deploy_id WHERE v.id = ?", id)
}
