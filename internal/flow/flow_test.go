package flow_test

import (
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
)

var march1 = time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)

func TestPriorityCountsEachRelativeOnce(t *testing.T) {
	for rule, want := range map[flow.WeightRule]map[string]int{
		flow.WeightDownstream: {"a": 14, "b": 12, "c": 12, "d": 11, "e": 1},
		flow.WeightUpstream:   {"a": 1, "b": 2, "c": 2, "d": 13, "e": 14},
		flow.WeightAbsolute:   {"a": 1, "b": 1, "c": 1, "d": 10, "e": 1},
	} {
		dag := flowtest.DAG("d", "a > b,c > d > e")
		dag.Task("d").PriorityWeight = 10
		for i := range dag.Tasks {
			dag.Tasks[i].WeightRule = rule
		}
		got := map[string]int{}
		for _, node := range dag.Version().Graph.Nodes {
			got[node.ID] = node.Priority
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", rule, got, want)
		}
	}
}

func TestCompileRefuses(t *testing.T) {
	for mentions, spoil := range map[string]func(flowtest.Definition){
		"cycle":        func(d flowtest.Definition) { d.Task("b").Downstream = []string{"a"} },
		"not in the":   func(d flowtest.Definition) { d.Task("b").Downstream = []string{"ghost"} },
		"two tasks":    func(d flowtest.Definition) { d.Tasks = append(d.Tasks, d.Tasks[1]) },
		"trigger_rule": func(d flowtest.Definition) { d.Task("a").TriggerRule = "sometimes" },
		"250 at most":  func(d flowtest.Definition) { d.ID = strings.Repeat("é", 251) },
		"pool_slots":   func(d flowtest.Definition) { d.Task("a").PoolSlots = 0 },
		"format 9":     func(d flowtest.Definition) { d.Format = 9 },
		"0 25 * * *":   func(d flowtest.Definition) { d.Daily(march1).Schedule.Crons[0] = "0 25 * * *" },
	} {
		dag := flowtest.DAG("d", "a > b")
		spoil(dag)
		if err := (&flow.Version{DAG: dag.DAG}).Compile(); !errors.Is(err, flow.ErrInvalid) || !strings.Contains(err.Error(), mentions) {
			t.Errorf("want an error that mentions %q, got %v", mentions, err)
		}
	}
}

func TestAStartDateThatFollowsTheClockIsNoNewVersion(t *testing.T) {
	at := func(evaluated, start time.Time, source string) *flow.Version {
		version := flowtest.DAG("d", "a").Daily(start).Version()
		version.EvaluatedAt, version.Source = evaluated, source
		return version
	}
	first, later := at(march1, march1, "x"), march1.AddDate(0, 0, 10)
	for name, c := range map[string]struct {
		version *flow.Version
		same    bool
	}{
		"unchanged":          {at(later, march1, "x"), true},
		"kept pace":          {at(later, later, "x"), true},
		"the file changed":   {at(later, later, "y"), false},
		"moved back":         {at(later, march1.AddDate(0, 0, -1), "x"), false},
		"ahead of the clock": {at(later, later.AddDate(0, 1, 0), "x"), false},
	} {
		if got := first.Same(c.version); got != c.same {
			t.Errorf("%s: Same gave %v", name, got)
		}
	}
}

func TestTrigger(t *testing.T) {
	now := march1.Add(15 * time.Hour)
	two, three := flowtest.DAG("d", "a").Daily(march1), flowtest.DAG("d", "a")
	three.AirflowVersion = 3

	run, err := flow.Trigger{}.Run(two.Version(), now)
	if err != nil || run.Name != "manual__2024-03-01T15:00:00+00:00" || !run.LogicalDate.Equal(now) || !run.IntervalEnd.Equal(march1) {
		t.Errorf("Airflow 2 needs a logical date and the last whole interval, got %+v, %v", run, err)
	}
	run, err = (flow.Trigger{}).Run(three.Version(), now)
	if err != nil || run.LogicalDate != nil || run.Conf != "{}" {
		t.Errorf("Airflow 3 needs no logical date, got %+v, %v", run, err)
	}
	future := now.AddDate(0, 0, 1)
	run, err = (flow.Trigger{LogicalDate: &future}).Run(three.Version(), now)
	if err != nil || !run.RunAfter.Equal(future) {
		t.Errorf("a run for the future waits for it, got %+v, %v", run, err)
	}
	for _, bad := range []flow.Trigger{
		{Conf: []byte(`[1]`)}, {Conf: []byte(`{"a":`)}, {Name: "a b"}, {Name: "scheduled__x"}, {IntervalStart: &now},
		{Conf: []byte(`{"a":"` + strings.Repeat("x", flow.MaxConfBytes) + `"}`)},
	} {
		if _, err := bad.Run(two.Version(), now); !errors.Is(err, flow.ErrInvalid) {
			t.Errorf("%.60v: got %v", bad, err)
		}
	}
}
