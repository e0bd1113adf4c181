package ui

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/web/ui/layout"
)

const (
	maxGraphTasks = 2000
	maxExpansions = 20
	// maxUnfolded limits the periods of one bundle that get a node each.
	maxUnfolded = 100
)

// graph is a run's tasks with those of other runs that they are joined to.
type graph struct {
	Nodes         []*graphNode
	Edges         []graphEdge
	Width, Height int
	// TooLarge is the limit on tasks, if the DAG is beyond it.
	TooLarge int
}

type graphNode struct {
	layout.Box
	// Title is cut to fit, and Whole is not. Detail is a task's operator, or the DAG and date of another run's.
	Title, Whole, Detail, TaskID string
	State                        flow.State
	// Ready and Total count the periods that a node folds.
	Ready, Total int
	Link         string
	// Toggle unfolds the node, or shows what lies beyond it, or takes that back if it is Open.
	Toggle                         string
	Foreign, Open, Selected, Stale bool
}

type graphEdge struct {
	Path    string
	Foreign bool
}

// Marks gives the states, each of which is drawn once and used as a fill.
func (*graph) Marks() []flow.State { return stateOrder }

// ToggleX is where the button of a node stands.
func (n *graphNode) ToggleX() int { return n.Width - 15 }

// fit cuts a node's texts, and makes it as wide as they need.
func (n *graphNode) fit() {
	const titlePixels, detailPixels, most = 7.8, 6.2, 44
	clip := func(text string) (string, float64) {
		width := 0
		for i, r := range text {
			width++
			if isWide := utf8.RuneLen(r) >= 3; isWide {
				width++
			}
			if width > most {
				return text[:i] + "…", most
			}
		}
		return text, float64(width)
	}
	var title, detail float64
	n.Title, title = clip(n.Whole)
	n.Detail, detail = clip(n.Detail)
	if n.Total > 1 {
		title += 7
	}
	n.Width = 48 + int(max(title*titlePixels, detail*detailPixels, 70))
	if n.Toggle != "" {
		n.Width += 22
	}
}

// grapher builds the graph of one page.
type grapher struct {
	store *store.Store
	links links
	page  *dagPage
	base  params
	nodes map[string]*graphNode
	// joined holds the edges, and visited the runs that have been expanded from a task.
	joined  map[[2]*graphNode]bool
	visited map[string]bool
	order   [][2]*graphNode
	graph
}

func (s *dagPages) graphTab(ctx context.Context, page *dagPage) (any, error) {
	run, version, err := s.oneRun(ctx, page)
	if err != nil {
		return nil, err
	}
	if len(version.Graph.Nodes) > maxGraphTasks {
		return &graph{TooLarge: maxGraphTasks}, nil
	}
	g := &grapher{
		store: s.store, links: s.links, page: page, base: withoutPanel(page.Query).with("run", page.RunName),
		nodes: map[string]*graphNode{}, joined: map[[2]*graphNode]bool{}, visited: map[string]bool{},
	}
	g.base["expand"] = first(g.base["expand"], maxExpansions)
	if err := g.addRun(ctx, run, version, version.Graph.Nodes, func(*oncall.Bundle) bool { return true }); err != nil {
		return nil, err
	}
	boxes := make([]*layout.Box, len(g.Nodes))
	for i, node := range g.Nodes {
		node.fit()
		boxes[i] = &node.Box
	}
	g.Width, g.Height = layout.Place(boxes)
	g.Edges = collect(g.order, func(ends [2]*graphNode) graphEdge {
		return graphEdge{Path: layout.EdgePath(&ends[0].Box, &ends[1].Box), Foreign: ends[0].Foreign || ends[1].Foreign}
	})
	return &g.graph, nil
}

// node gives the node that has a key. If there is none yet, fresh becomes that node.
func (g *grapher) node(key string, fresh *graphNode) *graphNode {
	if g.nodes[key] == nil {
		g.nodes[key] = fresh
		g.Nodes = append(g.Nodes, fresh)
	}
	return g.nodes[key]
}

func (g *grapher) join(parent, child *graphNode) {
	if parent == nil || child == nil || parent == child {
		return
	}
	ends := [2]*graphNode{parent, child}
	if !g.joined[ends] {
		g.joined[ends] = true
		g.order = append(g.order, ends)
		layout.Connect(&parent.Box, &child.Box)
	}
}

func keyOf(r oncall.Relative) string {
	return r.DAGID + "/" + cmp.Or(r.RunName, r.Date) + "/" + r.TaskID
}

// addRun adds some tasks of a run, which is nil for a DAG that has had none, and the bundles that are wanted.
func (g *grapher) addRun(
	ctx context.Context, run *rundb.Listed, version *flow.Version, tasks []*flow.Node, wanted func(*oncall.Bundle) bool,
) error {
	var cells map[int64]map[string]instancedb.Cell
	var bundles []*oncall.Bundle
	here := oncall.Relative{DAGID: version.DAG.ID}
	own := map[string]*graphNode{}
	if run != nil {
		var err error
		cells, err = g.store.Instances.Cells(ctx, *run)
		if err != nil {
			return err
		}
		bundles, err = oncall.Surroundings(ctx, g.store, run)
		if err != nil {
			return err
		}
		here.RunName = run.Name
		here.Date = businessDate(version, run.LogicalDate, run.RunAfter)
	}
	for _, task := range tasks {
		here.TaskID = task.ID
		node := &graphNode{
			Whole: cmp.Or(task.DisplayName, task.ID), Detail: task.Operator, TaskID: task.ID, Selected: task.ID == g.page.Query.Get("task"),
		}
		if here.DAGID != g.page.DAG.Name || here.RunName != g.page.RunName {
			node = g.foreign(here)
		} else if run != nil {
			node.Link = g.base.Link("task", task.ID)
		}
		if run != nil {
			node.State = cells[run.ID][task.ID].States.Summary()
			node.Stale = cells[run.ID][task.ID].Stale
		}
		own[task.ID] = g.node(keyOf(here), node)
	}
	for _, task := range tasks {
		for _, parent := range task.Parents {
			g.join(own[parent.ID], own[task.ID])
		}
	}
	for _, bundle := range slices.DeleteFunc(bundles, func(b *oncall.Bundle) bool { return !wanted(b) }) {
		for _, task := range tasks {
			if task.ID == bundle.Own || bundle.Own == "" && task.DecidesRun {
				if err := g.addBundle(ctx, own[task.ID], bundle); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (g *grapher) foreign(r oncall.Relative) *graphNode {
	node := &graphNode{Whole: cmp.Or(r.TaskID, r.DAGID), Detail: strings.TrimSpace(r.DAGID + " " + r.Date), State: r.State, Foreign: true}
	if !r.Hidden {
		node.Link = g.links.dag(r.DAGID)
		g.page.watch = append(g.page.watch, r.DAGID)
	}
	if r.RunName != "" {
		node.Link += "/graph" + query("run", r.RunName, "task", r.TaskID)
	}
	return node
}

// toggle gives the link that expands a key or takes that back, and whether it is expanded.
func (g *grapher) toggle(key string) (link string, open bool) {
	changed := g.base.with()
	changed["expand"] = slices.DeleteFunc(slices.Clone(g.base["expand"]), func(other string) bool { return other == key })
	open = len(changed["expand"]) < len(g.base["expand"])
	if !open {
		changed["expand"] = append(changed["expand"], key)
	}
	return changed.Link(), open
}

func (g *grapher) addBundle(ctx context.Context, own *graphNode, bundle *oncall.Bundle) error {
	attach := func(other *graphNode) {
		if bundle.Upstream {
			g.join(other, own)
		} else {
			g.join(own, other)
		}
	}
	if total := len(bundle.Relatives); total > 1 {
		key := keyOf(bundle.Relatives[0]) + "/" + strconv.Itoa(total)
		if link, open := g.toggle(key); !open || total > maxUnfolded {
			node := g.foreign(bundle.Worst())
			node.Detail = bundle.Worst().DAGID
			node.Ready = bundle.Ready()
			node.Total = total
			if total <= maxUnfolded {
				node.Toggle = link
			}
			attach(g.node(key, node))
			return nil
		}
	}
	for _, relative := range bundle.Relatives {
		node := g.node(keyOf(relative), g.foreign(relative))
		attach(node)
		if relative.RunName == "" || relative.TaskID == "" || !node.Foreign {
			continue
		}
		node.Toggle, node.Open = g.toggle(keyOf(relative))
		if node.Open && !g.visited[keyOf(relative)] && len(g.Nodes) < maxGraphTasks {
			g.visited[keyOf(relative)] = true
			if err := g.expand(ctx, relative, bundle.Upstream); err != nil {
				return err
			}
		}
	}
	return nil
}

// expand adds all that lies beyond a task of another run, within that run and one step past it.
func (g *grapher) expand(ctx context.Context, from oncall.Relative, upstream bool) error {
	run, err := g.store.Runs.Listed(ctx, from.DAGID, from.RunName)
	if err != nil {
		return err
	}
	version, err := g.store.Versions.Get(ctx, run.VersionID)
	if err != nil || version.Graph.Node(from.TaskID) == nil {
		return err
	}
	start := []*flow.Node{version.Graph.Node(from.TaskID)}
	direction := flow.Downstream
	if upstream {
		direction = flow.Upstream
	}
	tasks := first(append(start, flow.Reach(start, direction)...), maxGraphTasks)
	return g.addRun(ctx, run, version, tasks, func(b *oncall.Bundle) bool { return b.Upstream == upstream })
}
