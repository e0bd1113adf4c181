package flow

import "slices"

// linkSetups finds the tasks that each setup serves: those between the setup and its teardowns. A setup with no
// teardown serves all the tasks that follow it.
func (g *Graph) linkSetups() {
	for _, setup := range g.Nodes {
		if !setup.IsSetup {
			continue
		}
		teardowns := setup.teardowns()
		within := map[*Node]bool{}
		for _, node := range Reach(teardowns, Upstream) {
			within[node] = true
		}
		for _, node := range Reach([]*Node{setup}, Downstream) {
			isServed := !node.IsTeardown && (teardowns == nil || within[node])
			if isServed && !slices.Contains(node.Parents, setup) {
				node.Setups = append(node.Setups, setup)
				setup.Serves = append(setup.Serves, node)
			}
		}
	}
}

func (n *Node) teardowns() []*Node {
	var teardowns []*Node
	for _, child := range n.Children {
		if child.IsTeardown {
			teardowns = append(teardowns, child)
		}
	}
	return teardowns
}

// SetupsAndTeardowns gives the setups and teardowns that must run again with a task.
func (n *Node) SetupsAndTeardowns() []*Node {
	if n.IsTeardown {
		return nil
	}
	var nodes []*Node
	for _, setup := range slices.Concat([]*Node{n}, n.Parents, n.Setups) {
		if setup.IsSetup {
			nodes = append(nodes, setup)
			nodes = append(nodes, setup.teardowns()...)
		}
	}
	return nodes
}
