package ui

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

func TestMarkdownKeepsHTMLAsText(t *testing.T) {
	for text, want := range map[string]string{
		"<script>alert(1)</script>":                 "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
		`a <img src=x onerror="f()"> b`:             "<p>a &lt;img src=x onerror=&quot;f()&quot;&gt; b</p>",
		"[a](javascript:f()) [b](JaVa&#83;cript:f)": `<p><a href="">a</a> <a href="">b</a></p>`,
		"<javascript:f()>":                          `<p><a href="">javascript:f()</a></p>`,
		"![a *plan*](https://site.invalid/a.png)":   "<p>a <em>plan</em></p>",
		"Title\r\n\r\n    - a\r\n    - b\r\n    ":   "<p>Title</p><ul><li>a</li><li>b</li></ul>",
		"": "",
	} {
		if got, err := markdown(text); err != nil || strings.ReplaceAll(string(got), "\n", "") != want {
			t.Errorf("%q became %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestLayoutHasNoOverlapAndNoEdgeBackwards(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		boxes := make([]*box, 1+random.IntN(80))
		for i := range boxes {
			boxes[i] = &box{Width: 80 + random.IntN(100)}
			for range min(i, random.IntN(3)) {
				connect(boxes[random.IntN(i)], boxes[i])
			}
		}
		width, height := layOut(boxes)
		taken := map[[2]int]bool{}
		for _, b := range boxes {
			behind := slices.ContainsFunc(b.parents, func(parent *box) bool { return parent.X+parent.Width+columnGap > b.X })
			if at := [2]int{b.X, b.Y}; taken[at] || behind || b.Y < 0 || b.X+b.Width > width || b.Y+boxHeight > height {
				t.Fatalf("seed %d: a box is at %v in %d by %d", seed, at, width, height)
			}
			taken[[2]int{b.X, b.Y}] = true
		}
	}
}

func TestLayoutEndsOnARing(t *testing.T) {
	a := &box{}
	b := &box{}
	c := &box{}
	connect(a, b)
	connect(b, c)
	connect(c, b)
	layOut([]*box{b, c, a})
	if a.X == b.X && a.Y == b.Y || b.X == c.X && b.Y == c.Y || a.X == c.X && a.Y == c.Y {
		t.Errorf("boxes overlap: %+v %+v %+v", a, b, c)
	}
}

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
