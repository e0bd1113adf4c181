package status

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/internal/store/versiondb"
)

// Dater shows task instances with their local dates, for the routes that answer with instances of several runs.
type Dater struct {
	Instances *instancedb.Store
	Versions  *versiondb.Store
}

// Bodies gives the instances in the order that they have.
func (d *Dater) Bodies(ctx context.Context, listed []instancedb.Listed) ([]rest.DatedInstance, error) {
	bodies := make([]rest.DatedInstance, len(listed))
	var version *flow.Version
	for i := range listed {
		instance := &listed[i]
		run := instance.Run
		if version == nil || version.ID != run.VersionID {
			var err error
			version, err = d.Versions.Get(ctx, run.VersionID)
			if err != nil {
				return nil, err
			}
		}
		bodies[i] = rest.DatedInstance{DAGID: run.DAGName, RunID: run.Name, InstanceStatus: instanceStatus(instance)}
		if run.LogicalDate != nil {
			bodies[i].Date = version.LocalDate(*run.LogicalDate)
		}
		if instance.Task != nil {
			bodies[i].Owner = instance.Task.Owner
		}
	}
	return bodies, nil
}

// Changed gives the instances that a change touched, as they are now.
func (d *Dater) Changed(ctx context.Context, touched []flow.Instance) (rest.DatedInstanceList, error) {
	listed, err := d.Instances.Relist(ctx, touched)
	if err != nil {
		return rest.DatedInstanceList{}, err
	}
	bodies, err := d.Bodies(ctx, listed)
	return rest.DatedInstanceList{Instances: bodies, Total: len(bodies)}, err
}
