package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/flow/lookup"
)

func march(day int) *time.Time { return new(time.Date(2024, 3, day, 0, 0, 0, 0, time.UTC)) }

func TestATaskFindsRunsAndInstances(t *testing.T) {
	onEachStore(t, func(r *rig) {
		ctx := r.Context()
		r.publish(r.deploy("first"), flowtest.DAG("d", "a > b"))
		second := must(r.Trigger(ctx, "d", flow.Trigger{Name: "2", LogicalDate: march(2), By: "mei"}))(r)
		for name, date := range map[string]*time.Time{"1": march(1), "3": march(3), "undated": nil} {
			must(r.Trigger(ctx, "d", flow.Trigger{Name: name, LogicalDate: date}))(r)
		}
		adHoc := must(r.RunAdHoc(ctx, "d", "a", flow.Trigger{LogicalDate: march(2)}, false))(r)
		r.check(r.MarkRun(ctx, second.ID, flow.Failed, "mei"))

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
			found := must(r.FindRuns(ctx, lookup.RunSearch{Search: search}))(r)
			names := collect(found.Runs, func(run lookup.FoundRun) string { return run.RunID })
			if got := fmt.Sprintf("%d: %s", found.Count, strings.Join(names, " ")); got != want {
				r.Errorf("%+v: got %s, want %s", search, got, want)
			}
		}

		for range 2 { // The second clear finds the run unfinished.
			must(r.Clear(ctx, Clear{RunIDs: []int64{second.ID}}))(r)
		}
		run := must(r.FindRuns(ctx, lookup.RunSearch{Search: lookup.Search{RunIDs: []string{"2"}}, RunTypes: []flow.RunType{flow.RunManual}}))(r).Runs[0]
		if run.ClearNumber != 1 || run.TriggeredBy != "mei" || !run.ExternalTrigger || string(run.Conf) != "{}" {
			r.Errorf("the run is %+v", run)
		}

		r.check(r.claim(r.admit(second, "a"), 1).Started(ctx, "", *march(9)))
		instances := must(r.FindInstances(ctx, lookup.InstanceSearch{Search: lookup.Search{LogicalDates: []time.Time{*march(2)}}}))(r).Instances
		if a := instances[0]; len(instances) != 2 || a.State != flow.Running || !a.StartedAt.Equal(*march(9)) || a.EndedAt != nil || a.Queue != flow.DefaultQueue {
			r.Errorf("the instances are %+v", instances)
		}
		stateless := lookup.InstanceSearch{Search: lookup.Search{States: []flow.State{flow.None}}, TaskIDs: []string{"a"}, MapIndexes: []int{flow.Unmapped}}
		if found := must(r.FindInstances(ctx, stateless))(r); found.Count != 3 {
			r.Errorf("those with no state are %+v", found)
		}
	})
}

func TestASearchIsRefusedRatherThanCutShort(t *testing.T) {
	onEachStore(t, func(r *rig) {
		r.start("a,b,c")
		search := func(search lookup.Search) error {
			l := searchListing(search, "i.id", "instances i JOIN runs r ON r.id = i.run_id")
			_, _, err := find[int64](r.Context(), r.Store, l, search, "i.id", 2)
			return err
		}
		r.check(search(lookup.Search{Limit: new(2)}))
		r.check(search(lookup.Search{CountOnly: true}))
		for _, refused := range []lookup.Search{{}, {Limit: new(3)}, {Limit: new(-1)}, {RunIDs: make([]string, maxSearchValues+1)}} {
			r.expectError(search(refused), flow.ErrInvalid)
		}
	})
}

func TestATaskFindsTheAssetsThatAreInUse(t *testing.T) {
	onEachStore(t, func(r *rig) {
		dag := flowtest.DAG("d", "a")
		dag.Task("a").Outlets = []flow.Asset{{Name: "old", URI: "s3://old"}}
		r.publish(r.deploy("first"), dag)
		dag = flowtest.DAG("d", "a")
		dag.Task("a").Outlets = []flow.Asset{{Name: "new", URI: "s3://new"}}
		r.publish(r.deploy("second"), dag)
		event := flow.Emission{AssetUpdate: flow.AssetUpdate{Asset: flow.Asset{Name: "told", URI: "s3://told"}, Aliases: []string{"any"}}}
		must(r.Apply(r.Context(), &flow.Transitions{AssetEvents: []flow.Emission{event}}, nil))(r)
		for query, want := range map[flow.AssetQuery]string{
			{Name: "new"}: "[{new s3://new}]", {URI: "s3://new"}: "[{new s3://new}]", {Alias: "any"}: "[{told s3://told}]",
			{Name: "old"}: "[]", {Name: "told", URI: "s3://new"}: "[]",
		} {
			if got := fmt.Sprint(must(r.FindAssets(r.Context(), query))(r)); got != want {
				r.Errorf("%+v: got %s, want %s", query, got, want)
			}
		}
	})
}
