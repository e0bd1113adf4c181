package flow

import (
	"errors"
	"fmt"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// MaxMapLength limits the instances of one task in one run.
const MaxMapLength = 100_000

// LengthOp says how a Length is worked out.
type LengthOp string

// The ways to work out a Length.
const (
	LengthLiteral LengthOp = "literal" // Count
	LengthXCom    LengthOp = "xcom"    // of the return_value of TaskID
	LengthProduct LengthOp = "product" // expand with several arguments
	LengthMin     LengthOp = "min"     // zip
	LengthMax     LengthOp = "max"     // zip with a fillvalue
	LengthSum     LengthOp = "sum"     // concat
)

// Length says how many instances a mapped task has. The XCom of a task that is itself mapped has one item
// for each of its instances that pushed a return_value.
type Length struct {
	Op     LengthOp `json:"op"`
	Count  int      `json:"count,omitempty"`
	TaskID string   `json:"task_id,omitempty"`
	Of     []Length `json:"of,omitempty"`
}

// Sources gives the ids of the tasks whose XComs the length depends on.
func (l *Length) Sources() []string {
	var ids []string
	if l.Op == LengthXCom {
		ids = append(ids, l.TaskID)
	}
	for i := range l.Of {
		ids = append(ids, l.Of[i].Sources()...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Resolve works the length out from those of its sources. Its error is written for the DAG's author.
func (l *Length) Resolve(sources map[string]int) (int, error) {
	length, err := l.resolve(sources)
	if length > MaxMapLength {
		return 0, reasons.MapTooLong.With(MaxMapLength).Text.Err()
	}
	return length, err
}

func (l *Length) resolve(sources map[string]int) (int, error) {
	switch l.Op {
	case LengthLiteral:
		return l.Count, nil
	case LengthXCom:
		length, found := sources[l.TaskID]
		if !found {
			return 0, reasons.NoListPushed.With(l.TaskID).Text.Err()
		}
		return length, nil
	}
	total := 0
	if l.Op == LengthProduct {
		total = 1
	}
	for i := range l.Of {
		length, err := l.Of[i].resolve(sources)
		switch {
		case err != nil:
			return 0, err
		case l.Op == LengthProduct:
			total *= length
		case l.Op == LengthSum:
			total += length
		case l.Op == LengthMax:
			total = max(total, length)
		case i == 0 || length < total:
			total = length
		}
		total = min(total, 1<<31-1) // The cap keeps a product from overflowing.
	}
	return total, nil
}

func (l *Length) fault() error {
	if !slices.Contains([]LengthOp{LengthLiteral, LengthXCom, LengthProduct, LengthMin, LengthMax, LengthSum}, l.Op) || l.Count < 0 {
		return errors.New("its mapping cannot be read")
	}
	for i := range l.Of {
		if err := l.Of[i].fault(); err != nil {
			return err
		}
	}
	return nil
}

// linkMappings gives each node its own mapping or its group's.
func (g *Graph) linkMappings(dag *DAG) error {
	groups := map[string]*Group{}
	for i := range dag.Groups {
		groups[dag.Groups[i].ID] = &dag.Groups[i]
	}
	for _, node := range g.Nodes {
		node.Expansion = node.Mapping
		for group := groups[node.Group]; group != nil && len(node.Groups) < len(groups); group = groups[group.Parent] {
			node.Groups = append(node.Groups, group.ID)
			if group.Mapping == nil {
				continue
			}
			if node.Expansion != nil {
				return Invalidf("DAG %s, task %s: a mapped group cannot hold a mapped task or group", dag.ID, node.ID)
			}
			node.Expansion = group.Mapping
			node.MappedGroup = group.ID
		}
		if err := g.linkSources(node); err != nil {
			return Invalidf("DAG %s, task %s: %v", dag.ID, node.ID, err)
		}
	}
	return nil
}

func (g *Graph) linkSources(node *Node) error {
	if node.Expansion == nil {
		return nil
	}
	if err := node.Expansion.fault(); err != nil {
		return err
	}
	for _, id := range node.Expansion.Sources() {
		source := g.byID[id]
		if source == nil || source == node {
			return fmt.Errorf("it is mapped over %s, which is not another task of the DAG", id)
		}
		node.Sources = append(node.Sources, source)
		source.Feeds = append(source.Feeds, node)
	}
	if len(node.Sources) > 0 {
		return nil
	}
	_, err := node.Expansion.Resolve(nil)
	return err
}

// Pairs reports whether two tasks are in one mapped group, where each instance follows only its own index.
func (n *Node) Pairs(other *Node) bool {
	return n.MappedGroup != "" && n.MappedGroup == other.MappedGroup
}
