package plan

// relyOnParents has the step refused if a person has meanwhile changed another run that lets the instance pass.
func (w *World) relyOnParents(i *instance) {
	if past := i.run.past; past != nil && i.node.DependsOnPast {
		w.relyOn(past.RunID, past.Revision)
	}
	for _, need := range i.task().needs {
		w.relyOnWatches(need.watches)
	}
}

func (w *World) relyOnWatches(watches []*watch) {
	for _, watch := range watches {
		if watch.seen != nil {
			w.relyOn(watch.seen.RunID, watch.seen.Revision)
		}
	}
}

func (w *World) relyOn(runID, revision int64) {
	if earlier, named := w.out.Revisions[runID]; runID != 0 && (!named || revision < earlier) {
		w.out.Revisions[runID] = revision
	}
}
