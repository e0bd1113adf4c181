package store_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/flow/lookup"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/storetest"
)

func march(day int) *time.Time { return new(time.Date(2024, 3, day, 0, 0, 0, 0, time.UTC)) }

func TestATaskFindsRunsAndInstances(t *testing.T) {
	storetest.OnEachStore(t, func(r *storetest.Rig) {
		ctx := r.Context()
		r.Publish(r.Deploy("first"), flowtest.DAG("d", "a > b"))
		second := storetest.Must(r.Ops.Trigger(ctx, "d", flow.Trigger{Name: "2", LogicalDate: march(2), By: "mei"}))(r)
		for name, date := range map[string]*time.Time{"1": march(1), "3": march(3), "undated": nil} {
			storetest.Must(r.Ops.Trigger(ctx, "d", flow.Trigger{Name: name, LogicalDate: date}))(r)
		}
		adHoc := storetest.Must(r.Ops.RunAdHoc(ctx, "d", "a", flow.Trigger{LogicalDate: march(2)}))(r)
		r.Check(r.Ops.MarkRun(ctx, second.ID, flow.Failed, "mei"))

		for want, search := range map[string]lookup.Search{
			"4: 1 2 3 undated": {},
			"4: undated 3":     {NewestFirst: true, Limit: new(2)},
			"2: 2 3":           {Since: march(2), Until: march(3)},
			"2: 2":             {Before: march(3), NewestFirst: true, Limit: new(1)},
			"2: 1 3":           {LogicalDates: []time.Time{march(1).In(time.FixedZone("", 3600)), *march(3)}},
			"1: 2":             {States: []flow.State{flow.Failed}, DAGIDs: []string{"d"}},
			"4: ":              {CountOnly: true},
			"0: ":              {Scope: 7},
			"1: " + adHoc.Name: {RunIDs: []string{adHoc.Name}},
		} {
			found := storetest.Must(r.Store.Lookups.Runs(ctx, lookup.RunSearch{Search: search}))(r)
			names := sqldb.Collect(found.Runs, func(run lookup.FoundRun) string { return run.RunID })
			if got := fmt.Sprintf("%d: %s", found.Count, strings.Join(names, " ")); got != want {
				r.Errorf("%+v: got %s, want %s", search, got, want)
			}
		}

		for range 2 { // The second clear finds the run unfinished.
			storetest.Must(r.Ops.Clear(ctx, ops.Clear{RunIDs: []int64{second.ID}}))(r)
		}
		run := storetest.Must(r.Store.Lookups.Runs(ctx,
			lookup.RunSearch{Search: lookup.Search{RunIDs: []string{"2"}}, RunTypes: []flow.RunType{flow.RunManual}}))(r).Runs[0]
		if run.ClearNumber != 1 || run.TriggeredBy != "mei" || !run.ExternalTrigger || string(run.Conf) != "{}" {
			r.Errorf("the run is %+v", run)
		}

		r.Check(r.Claim(r.Admit(second, "a"), 1).Started(ctx, "", *march(9)))
		instances := storetest.Must(r.Store.Lookups.Instances(ctx,
			lookup.InstanceSearch{Search: lookup.Search{LogicalDates: []time.Time{*march(2)}}}))(r).Instances
		if a := instances[0]; len(instances) != 2 || a.State != flow.Running || !a.StartedAt.Equal(*march(9)) || a.EndedAt != nil ||
			a.Queue != flow.DefaultQueue {
			r.Errorf("the instances are %+v", instances)
		}
		stateless := lookup.InstanceSearch{Search: lookup.Search{States: []flow.State{flow.None}}, TaskIDs: []string{"a"},
			MapIndexes: []int{flow.Unmapped}}
		if found := storetest.Must(r.Store.Lookups.Instances(ctx, stateless))(r); found.Count != 3 {
			r.Errorf("those with no state are %+v", found)
		}
	})
}

func TestATaskFindsTheAssetsThatAreInUse(t *testing.T) {
	storetest.OnEachStore(t, func(r *storetest.Rig) {
		dag := flowtest.DAG("d", "a")
		dag.Task("a").Outlets = []flow.Asset{{Name: "old", URI: "s3://old"}}
		r.Publish(r.Deploy("first"), dag)
		dag = flowtest.DAG("d", "a")
		dag.Task("a").Outlets = []flow.Asset{{Name: "new", URI: "s3://new"}}
		r.Publish(r.Deploy("second"), dag)
		event := flow.Emission{AssetUpdate: flow.AssetUpdate{Asset: flow.Asset{Name: "told", URI: "s3://told"}, Aliases: []string{"any"}}}
		storetest.Must(r.Term.Apply(r.Context(), &flow.Transitions{AssetEvents: []flow.Emission{event}}, nil))(r)
		for query, want := range map[flow.AssetQuery]string{
			{Name: "new"}: "[{new s3://new}]", {URI: "s3://new"}: "[{new s3://new}]", {Alias: "any"}: "[{told s3://told}]",
			{Name: "old"}: "[]", {Name: "told", URI: "s3://new"}: "[]",
		} {
			if got := fmt.Sprint(storetest.Must(r.Store.Assets.Find(r.Context(), query))(r)); got != want {
				r.Errorf("%+v: got %s, want %s", query, got, want)
			}
		}
	})
}

func TestAnAssetsEventsComeInPagesFromTheLatest(t *testing.T) {
	storetest.OnEachStore(t, func(r *storetest.Rig) {
		event := flow.Emission{AssetUpdate: flow.AssetUpdate{Asset: flow.Asset{Name: "told", URI: "s3://told"}}}
		storetest.Must(r.Term.Apply(r.Context(), &flow.Transitions{AssetEvents: []flow.Emission{event, event, event}}, nil))(r)
		page := func(beforeID int64, limit int) (ids []int64) {
			query := flow.AssetEventQuery{AssetQuery: flow.AssetQuery{URI: "s3://told"}, BeforeID: beforeID, Limit: limit}
			for _, found := range storetest.Must(r.Store.Assets.Events(r.Context(), query, 0))(r) {
				ids = append(ids, found.ID)
			}
			return ids
		}
		if got := fmt.Sprint(page(0, 0), page(0, 2), page(2, 2), page(1, 2)); got != "[1 2 3] [2 3] [1] []" {
			r.Errorf("got %s", got)
		}
	})
}
