//go:build long

package scheduler

import (
	"testing"

	"github.com/medusa-scheduler/medusa/test/mutant"
)

func TestLongSimulationCatchesMutants(t *testing.T) {
	for promise, m := range map[string]mutant.Mutant{
		leaderIsFenced: mutant.NoTermCheck, atMostOnce: mutant.NoLeaseCheck, parentsFirst: mutant.NoRevisionCheck, limitsHold: mutant.NoPoolLimit,
	} {
		t.Run(promise, func(t *testing.T) {
			m.MustFail(t, "violation: "+promise, "-run", "^TestSimulation$", ".", "-seeds", "1000")
		})
	}
}
