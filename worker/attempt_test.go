package worker

import (
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

func TestOnlyAPythonTaskGetsTimeToEnforceItsOwnTimeout(t *testing.T) {
	minute := new(flow.Seconds(60))
	for name, c := range map[string]struct {
		spec flow.Spec
		want time.Duration
	}{
		"shell":    {flow.Spec{Kind: flow.KindShell, Timeout: minute}, time.Minute},
		"Python":   {flow.Spec{Kind: flow.KindPython, Timeout: minute}, 90 * time.Second},
		"no limit": {flow.Spec{Kind: flow.KindPython}, 0},
		"callback": {flow.Spec{Kind: flow.KindPython, Timeout: minute, Context: flow.TaskContext{Callback: &flow.Callback{}}}, time.Minute},
	} {
		if got := (&Attempt{spec: &c.spec}).timeout(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
