// Package layout places the boxes of a graph.
//
// Boxes stand in columns and on shared rows, so the lanes between rows are free for the edges that pass a column. The
// time that this takes grows with the number of edges, and not with how many columns each edge passes.
package layout

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Sizes in pixels.
const (
	boxHeight = 46
	rowPitch  = 64
	columnGap = 56
	margin    = 24
)

// Box is a node of a graph. X and Y are its top left corner.
type Box struct {
	X, Y, Width       int
	parents, children []*Box
	column, row       int
	seen              bool
}

// Connect adds an edge.
func Connect(parent, child *Box) {
	parent.children = append(parent.children, child)
	child.parents = append(child.parents, parent)
}

// Place places boxes from left to right, widens each to its column, and gives the size of the whole.
func Place(boxes []*Box) (width, height int) {
	x := margin
	for _, column := range inColumns(boxes) {
		assignRows(column)
		widest := 0
		for _, b := range column {
			widest = max(widest, b.Width)
		}
		for _, b := range column {
			b.X = x
			b.Width = widest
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
func inColumns(boxes []*Box) (columns [][]*Box) {
	var place func(*Box) int
	place = func(b *Box) int {
		if !b.seen { // This also ends a ring of runs that wait for one another.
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
			b.column = slices.MinFunc(b.children, func(x, y *Box) int { return x.column - y.column }).column - 1
		}
		for len(columns) <= b.column {
			columns = append(columns, nil)
		}
		columns[b.column] = append(columns[b.column], b)
	}
	return columns
}

// assignRows keeps a column's boxes as near to the middle of their parents as they can be without sharing a row.
func assignRows(column []*Box) {
	wanted := map[*Box]float64{}
	placed := 0
	for _, b := range column {
		for _, parent := range b.parents {
			wanted[b] += float64(parent.row) / float64(len(b.parents))
		}
		if len(b.parents) > 0 {
			placed++
		}
	}
	slices.SortStableFunc(column, func(a, b *Box) int {
		withParentsFirst := min(len(b.parents), 1) - min(len(a.parents), 1)
		return cmp.Or(withParentsFirst, cmp.Compare(wanted[a], wanted[b]))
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
		for len(stacks) > 0 {
			above := stacks[len(stacks)-1]
			if top(above)+above.size <= top(next) {
				break
			}
			stacks = stacks[:len(stacks)-1]
			next = stack{above.size + next.size, above.sum + next.sum - float64(above.size*next.size)}
		}
		stacks = append(stacks, next)
	}
	row := 0
	for _, s := range stacks {
		row = top(s)
		for _, b := range column[:s.size] {
			b.row = row
			row++
		}
		column = column[s.size:]
	}
	for i, b := range column { // The boxes that are left have no parents.
		b.row = row + i
	}
}

// EdgePath gives the SVG path of an edge.
func EdgePath(from, to *Box) string {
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
