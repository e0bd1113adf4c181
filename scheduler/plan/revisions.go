package plan

// relyOnParents notes the revisions of the other runs that have let an instance pass. The store then refuses the step
// if a person has changed one of those runs meanwhile.
func (w *World) relyOnParents(i *instance) {
	if past := i.run.past; past != nil && i.node.DependsOnPast {
		w.relyOn(past.RunID, past.Revision)
	}
	for _, d := range i.task().dependencies {
		w.relyOnWatches(d.watches)
	}
}

func (w *World) relyOnWatches(watches []*watch) {
	for _, watch := range watches {
		if watch.observed != nil {
			w.relyOn(watch.observed.RunID, watch.observed.Revision)
		}
	}
}

func (w *World) relyOn(runID, revision int64) {
	if earlier, named := w.out.Revisions[runID]; runID != 0 && (!named || revision < earlier) {
		w.out.Revisions[runID] = revision
	}
}
