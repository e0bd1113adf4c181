package ui

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// A graph's boxes stand in columns and on shared rows, so the lanes between rows are free for the edges that pass a
// column. That takes time in step with the edges, which a layout that routes each through every column does not.
const (
	boxHeight = 46
	rowPitch  = 64
	columnGap = 56
	margin    = 24
)

// box is a node of a graph. X and Y are its top left corner.
type box struct {
	X, Y, Width       int
	parents, children []*box
	column, row       int
	seen              bool
}

func connect(parent, child *box) {
	parent.children, child.parents = append(parent.children, child), append(child.parents, parent)
}

// layOut places boxes from left to right, widens each to its column, and gives the size of the whole.
func layOut(boxes []*box) (width, height int) {
	x := margin
	for _, column := range inColumns(boxes) {
		assignRows(column)
		widest := 0
		for _, b := range column {
			widest = max(widest, b.Width)
		}
		for _, b := range column {
			b.X, b.Width = x, widest
		}
		x += widest + columnGap
	}
	top := 0
	for _, b := range boxes {
		top = min(top, b.row)
	}
	for _, b := range boxes {
		b.Y = margin + (b.row-top)*rowPitch
		height = max(height, b.Y+boxHeight+margin)
	}
	return x - columnGap + margin, height
}

// inColumns puts each box after its parents, and one that has none just before its first child.
func inColumns(boxes []*box) (columns [][]*box) {
	var place func(*box) int
	place = func(b *box) int {
		if !b.seen { // this also ends a ring of runs that wait for one another
			b.seen = true
			for _, parent := range b.parents {
				b.column = max(b.column, place(parent)+1)
			}
		}
		return b.column
	}
	for _, b := range boxes {
		place(b)
	}
	for _, b := range boxes {
		if len(b.parents) == 0 && len(b.children) > 0 {
			b.column = slices.MinFunc(b.children, func(x, y *box) int { return x.column - y.column }).column - 1
		}
		for len(columns) <= b.column {
			columns = append(columns, nil)
		}
		columns[b.column] = append(columns[b.column], b)
	}
	return columns
}

// assignRows keeps a column's boxes as near to the middle of their parents as they can be without sharing a row.
func assignRows(column []*box) {
	wanted, placed := map[*box]float64{}, 0
	for _, b := range column {
		for _, parent := range b.parents {
			wanted[b] += float64(parent.row) / float64(len(b.parents))
		}
		if len(b.parents) > 0 {
			placed++
		}
	}
	slices.SortStableFunc(column, func(a, b *box) int {
		return cmp.Or(min(len(b.parents), 1)-min(len(a.parents), 1), cmp.Compare(wanted[a], wanted[b]))
	})
	// Boxes that would overlap form a stack, which stands where its members want it on average.
	type stack struct {
		size int
		sum  float64
	}
	top := func(s stack) int { return int(math.Floor(s.sum/float64(s.size) + .5)) }
	var stacks []stack
	for _, b := range column[:placed] {
		next := stack{1, wanted[b]}
		for len(stacks) > 0 && top(stacks[len(stacks)-1])+stacks[len(stacks)-1].size > top(next) {
			above := stacks[len(stacks)-1]
			stacks = stacks[:len(stacks)-1]
			next = stack{above.size + next.size, above.sum + next.sum - float64(above.size*next.size)}
		}
		stacks = append(stacks, next)
	}
	row := 0
	for _, s := range stacks {
		row = top(s)
		for _, b := range column[:s.size] {
			b.row, row = row, row+1
		}
		column = column[s.size:]
	}
	for i, b := range column { // those without parents
		b.row = row + i
	}
}

// edgePath gives the SVG path of an edge.
func edgePath(from, to *box) string {
	x := from.X + from.Width
	y := from.Y + boxHeight/2
	endX := to.X - 2
	endY := to.Y + boxHeight/2
	const arrowhead = "m-4-4l4 4-4 4"
	bend := func(x, y, toY int) string {
		return fmt.Sprintf("C%d %d %d %d %d %d", x+columnGap/2, y, x+columnGap/2-8, toY, x+columnGap-10, toY)
	}
	if to.column == from.column+1 {
		return fmt.Sprintf("M%d %d%sH%d"+arrowhead, x, y, bend(x, y, endY), endX)
	}
	lane := y + rowPitch/2
	if endY < y {
		lane = y - rowPitch/2
	}
	return fmt.Sprintf("M%d %d%sH%d%sH%d"+arrowhead, x, y, bend(x, y, lane), to.X-columnGap, bend(to.X-columnGap, lane, endY), endX)
}
