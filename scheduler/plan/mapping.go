package plan

import "github.com/medusa-scheduler/medusa/internal/flow"

// LengthsRequest asks for the lengths of the XComs that a task is mapped over, which PutLengths then supplies.
type LengthsRequest struct {
	RunID int64
	Node  *flow.Node
}

// TakeLengthsRequests gives the tasks that are ready to be expanded.
func (w *World) TakeLengthsRequests() []LengthsRequest {
	var requests []LengthsRequest
	w.wantLengths.drain(func(t *task) { requests = append(requests, LengthsRequest{t.run.ID, t.node}) })
	return requests
}

// PutLengths answers a LengthsRequest. It leaves out a source that pushed nothing to map over.
func (w *World) PutLengths(request LengthsRequest, lengths map[string]int) {
	if r := w.runs[request.RunID]; r != nil {
		r.task(request.Node).lengths = lengths
		w.reconsiderTask(r, request.Node)
	}
}

// needsSizing also holds for instances that are there already, since a rerun can change their number.
func (i *instance) needsSizing() bool {
	return !i.task().sized && !i.Unselected && (i.node.Expansion != nil || i.MapIndex != flow.Unmapped)
}

// sourcesAreDone keeps a mapped task back until what it is mapped over is known.
func sourcesAreDone(_ *World, i *instance) verdict {
	var wait verdict
	if !i.needsSizing() {
		return wait
	}
	for _, node := range i.node.Sources {
		source := i.run.task(node)
		only := source.at(flow.Unmapped)
		switch {
		case source.unfinished > 0:
			wait.reason = flow.Reasonf(flow.WaitUpstream, "it is mapped over %s, which has not finished yet", node.ID)
		case i.MapIndex != flow.Unmapped || only == nil || only.State == flow.Success:
		case only.State == flow.Skipped:
			return verdict{end: flow.Skipped, reason: flow.Reasonf(flow.EndMapping, "it is mapped over %s, which was skipped", node.ID)}
		default:
			return verdict{end: flow.UpstreamFailed, reason: flow.Reasonf(flow.EndMapping, "it is mapped over %s, which failed", node.ID)}
		}
	}
	return wait
}

func (t *task) gaplessSources() (ids []string) {
	for _, source := range t.node.Sources {
		if instances := t.run.task(source).instances; source.Expansion != nil && len(instances) > 1 && t.lengths[source.ID] == len(instances) {
			ids = append(ids, source.ID)
		}
	}
	return ids
}

// size gives a task as many instances as its mapping calls for.
func (w *World) size(t *task) {
	if t.lengths == nil && len(t.node.Sources) > 0 {
		w.wantLengths.add(t)
		return
	}
	length := 0
	var err error
	if t.node.Expansion != nil {
		length, err = t.node.Expansion.Resolve(t.lengths)
	}
	t.sized = true
	if err == nil {
		w.resize(t, length)
		w.reconsiderTask(t.run, t.node)
		return
	}
	for _, i := range t.instances {
		if !i.State.Done() && !i.State.Active() {
			w.end(i, flow.UpstreamFailed, flow.Reason{Code: flow.EndMapping, Text: err.Error()})
		}
	}
}

// resize keeps the first instance whatever the length is: with none it stands for the whole task.
func (w *World) resize(t *task, length int) {
	first, index := t.instances[0], min(length-1, 0)
	if first.MapIndex != index {
		first.MapIndex = index
		w.touchedInstances.add(first)
	}
	for n := 1; n < max(length, len(t.instances)); n++ {
		switch {
		case n == len(t.instances):
			i := &instance{Instance: flow.NewInstance(t.run.ID, t.node), run: t.run, node: t.node}
			i.MapIndex, t.instances = n, append(t.instances, i)
			t.count(i, 1)
			w.touchedInstances.add(i)
		case n < length && t.instances[n].State == flow.Removed:
			w.restore(t.instances[n])
		case n >= length && t.instances[n].State != flow.Removed:
			w.drop(t.instances[n], flow.Removed, "the task now has fewer instances")
		}
	}
	if length == 0 && t.node.Expansion != nil {
		w.drop(first, flow.Skipped, "there is nothing to map over")
	}
	for _, child := range t.node.Children {
		w.reconsiderTask(t.run, child)
	}
}

func (w *World) restore(i *instance) {
	i.State = flow.None
	i.Wait = flow.Reason{}
	i.EndedAt = nil
	i.AttemptID = 0
	i.Skips = nil
	i.MaxTries = i.TryNumber + i.node.Retries
	i.task().count(i, 1)
	w.touchedInstances.add(i)
}

func (w *World) drop(i *instance, state flow.State, why string) {
	reason := flow.Reason{Code: flow.EndMapping, Text: why}
	if i.State.Active() {
		w.stop(i, reason)
	}
	w.end(i, state, reason)
}
