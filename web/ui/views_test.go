package ui

import (
	"slices"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

func TestCriticalPathFollowsTheParentThatEndedLast(t *testing.T) {
	node := func(id string, parents ...*flow.Node) *flow.Node {
		return &flow.Node{Task: &flow.Task{ID: id}, Parents: parents}
	}
	quick := node("quick")
	slow := node("slow")
	aside := node("aside")
	join := node("join", slow, quick, node("unstarted"))
	extents := map[string]*extent{}
	for id, end := range map[string]int64{"quick": 1, "slow": 5, "aside": 6, "join": 7} {
		extents[id] = &extent{end: time.Unix(end, 0)}
	}
	if got := criticalPath([]*flow.Node{quick, slow, join, aside}, extents); !slices.Equal(got, []*flow.Node{join, slow}) {
		t.Errorf("got %v", collect(got, func(n *flow.Node) string { return n.ID }))
	}
}
