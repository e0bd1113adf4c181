package flow

// Selection picks task instances of a run. The zero value picks them all.
type Selection struct {
	// TaskIDs is empty for every task.
	TaskIDs              []string
	Upstream, Downstream bool
	// OnlyFailed keeps those that are failed or upstream_failed, and OnlyRunning those with an attempt.
	OnlyFailed, OnlyRunning bool
}

// Pick gives the selected instances, all of whose tasks are in the graph.
func (s Selection) Pick(graph *Graph, instances []Instance) []Instance {
	tasks := s.tasks(graph)
	var picked []Instance
	for _, instance := range instances {
		failed := instance.State == Failed || instance.State == UpstreamFailed
		if tasks[instance.TaskID] && (failed || !s.OnlyFailed) && (instance.State.Active() || !s.OnlyRunning) {
			picked = append(picked, instance)
		}
	}
	return picked
}

func (s Selection) tasks(graph *Graph) map[string]bool {
	tasks := map[string]bool{}
	add := func(nodes []*Node) {
		for _, node := range nodes {
			tasks[node.ID] = true
		}
	}
	if len(s.TaskIDs) == 0 {
		add(graph.Nodes)
		return tasks
	}
	var named []*Node
	for _, id := range s.TaskIDs {
		if node := graph.Node(id); node != nil {
			named = append(named, node)
		}
	}
	add(named)
	if s.Upstream {
		add(Reach(named, Upstream))
	}
	if s.Downstream {
		add(Reach(named, Downstream))
	}
	return tasks
}
