package cycles_test

import (
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/rules/cycles"
)

func TestWhichRingsAreCycles(t *testing.T) {
	link := func(match flow.Match) func(*flow.Task, string) {
		return func(task *flow.Task, dagID string) {
			task.Links = []flow.Link{{DAGID: dagID, TaskID: "last", Match: match}}
		}
	}
	sensor := func(delta flow.Seconds) func(*flow.Task, string) {
		return func(task *flow.Task, dagID string) {
			task.Condition = &flow.Condition{External: &flow.External{DAGID: dagID, Delta: delta}}
		}
	}
	for name, c := range map[string]struct {
		ofA, ofB func(*flow.Task, string)
		cycle    bool
	}{
		"latest and window":   {link(flow.MatchLatest), link(flow.MatchWindow), true},
		"previous":            {link(flow.MatchLatest), link(flow.MatchPrevious), false},
		"deltas that cancel":  {sensor(16200), sensor(-16200), true},
		"yesterday":           {sensor(-3600), sensor(86400), false},
		"a sensor and a link": {sensor(0), link(flow.MatchLatest), true},
	} {
		a, b := flowtest.DAG("a", "first > last"), flowtest.DAG("b", "first > last")
		c.ofA(a.Task("first"), "b")
		c.ofB(b.Task("first"), "a")
		found := cycles.Find(map[string]*flow.Version{"a": a.Version(), "b": b.Version()})
		if (found != nil) != c.cycle || c.cycle && !strings.Contains(found.String()+found.String(), "a.first >> a.last >> b.first") {
			t.Errorf("%s: found %v", name, []cycles.TaskName(found))
		}
	}
}
