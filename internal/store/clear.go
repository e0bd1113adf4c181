package store

import (
	"context"
	"math"
	"slices"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
)

// Clear asks for task instances to run again.
type Clear struct {
	RunIDs []int64
	edits.Selection
	// KeepVersion reruns on the run's own code instead of the latest.
	KeepVersion bool
	// AcrossDAGs also clears all that depends on the instances in other runs.
	AcrossDAGs bool
	DryRun     bool
	// By names the person.
	By string
}

// Clear resets the selected instances with their setups and teardowns, stops any that are running, and reopens
// their runs. With Downstream it follows ExternalTaskMarkers into other DAGs. It gives the instances as they were.
func (s *Store) Clear(ctx context.Context, request Clear) ([]flow.Instance, error) {
	request.SetupsAndTeardowns = true
	var cleared []flow.Instance
	err := s.writeOrTry(ctx, request.DryRun, func(tx *gorm.DB) (err error) {
		followed := map[markerKey]bool{}
		cleared, err = s.editEach(tx, request.RunIDs, func(e *runEdit) ([]flow.Instance, error) {
			if request.AcrossDAGs { // the edges lead wherever a marker would
				return e.clear(request)
			}
			return e.clearThroughMarkers(request, followed, math.MaxInt)
		})
		if err == nil {
			cleared, err = s.followEdges(tx, request, cleared)
		}
		return err
	})
	return cleared, err
}

func (e *runEdit) clear(request Clear) ([]flow.Instance, error) {
	if selected := request.Pick(e.graph, e.instances); len(selected) > 0 {
		return e.rerun(selected, request)
	}
	return nil, nil
}

func (e *runEdit) rerun(selected []flow.Instance, request Clear) ([]flow.Instance, error) {
	if !request.KeepVersion {
		if err := e.moveToLatest(); err != nil {
			return nil, err
		}
		// A task that the latest version lacks has just been marked as removed.
		selected = slices.DeleteFunc(selected, func(instance flow.Instance) bool { return e.graph.Node(instance.TaskID) == nil })
	}
	if err := e.reset(selected, reasons.ClearedBy.With(request.By)); err != nil {
		return nil, err
	}
	if e.run.State.Done() {
		e.run.ClearNumber++
	}
	e.reopen()
	return selected, e.commit()
}

// moveToLatest pins the run to its DAG's live code, and gives it that version's tasks.
func (e *runEdit) moveToLatest() error {
	pin, err := currentPin(e.tx, e.run.DAGID)
	if err != nil {
		return err
	}
	changed := pin.VersionID != e.run.VersionID
	e.run.VersionID = pin.VersionID
	e.run.DeployID = pin.DeployID
	if !changed {
		return nil
	}
	version, err := e.version(e.tx, pin.VersionID)
	if err != nil {
		return err
	}
	e.graph = version.Graph
	present := map[string]bool{}
	var gone, back []flow.Instance
	for _, instance := range e.instances {
		present[instance.TaskID] = true
		if defined, removed := e.graph.Node(instance.TaskID) != nil, instance.State == flow.Removed; !defined && !removed {
			gone = append(gone, instance)
		} else if defined && removed {
			back = append(back, instance)
		}
	}
	if err := e.end(gone, flow.Removed, reasons.TaskRemoved.With()); err != nil {
		return err
	}
	if err := e.reset(back, i18n.Text{}); err != nil {
		return err
	}
	added := slices.DeleteFunc(slices.Clone(e.graph.Nodes), func(node *flow.Node) bool { return present[node.ID] })
	if slices.ContainsFunc(e.instances, func(instance flow.Instance) bool { return instance.Unselected }) {
		return addInstances(e.tx, e.run, added, map[string]bool{})
	}
	return addInstances(e.tx, e.run, added, nil)
}
