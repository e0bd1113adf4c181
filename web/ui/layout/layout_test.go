package layout

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLayoutHasNoOverlapAndNoEdgeBackwards(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		boxes := make([]*Box, 1+random.IntN(80))
		for i := range boxes {
			boxes[i] = &Box{Width: 80 + random.IntN(100)}
			for range min(i, random.IntN(3)) {
				Connect(boxes[random.IntN(i)], boxes[i])
			}
		}
		width, height := Place(boxes)
		taken := map[[2]int]bool{}
		for _, b := range boxes {
			behind := slices.ContainsFunc(b.parents, func(parent *Box) bool { return parent.X+parent.Width+columnGap > b.X })
			outside := b.Y < 0 || b.X+b.Width > width || b.Y+boxHeight > height
			if at := [2]int{b.X, b.Y}; taken[at] || behind || outside {
				t.Fatalf("seed %d: a box is at %v in %d by %d", seed, at, width, height)
			}
			taken[[2]int{b.X, b.Y}] = true
		}
	}
}

func TestLayoutEndsOnARing(t *testing.T) {
	a := &Box{}
	b := &Box{}
	c := &Box{}
	Connect(a, b)
	Connect(b, c)
	Connect(c, b)
	Place([]*Box{b, c, a})
	overlap := func(p, q *Box) bool { return p.X == q.X && p.Y == q.Y }
	if overlap(a, b) || overlap(b, c) || overlap(a, c) {
		t.Errorf("boxes overlap: %+v %+v %+v", a, b, c)
	}
}
