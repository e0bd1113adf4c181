// Package lookup finds what the path of a call names, for the subjects that share such paths.
package lookup

import (
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/attemptdb"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/web/api/route"
)

// Finder finds runs and task instances.
type Finder struct {
	Attempts  *attemptdb.Store
	DAGs      *dagdb.Store
	Instances *instancedb.Store
	Runs      *rundb.Store
}

// Run gives the run that the path names.
func (f *Finder) Run(c *route.Call) (*rundb.Listed, error) {
	return f.Runs.Listed(c.Ctx, c.Path("dag"), c.Path("run"))
}

// RunFilter selects the runs that the path names, in which ~ stands for every DAG or every run.
func (f *Finder) RunFilter(c *route.Call) (rundb.Filter, error) {
	dagName := c.PathUnlessEvery("dag")
	runName := c.PathUnlessEvery("run")
	if dagName == "" {
		return rundb.Filter{Name: runName}, nil
	}
	if runName == "" {
		dag, err := f.DAGs.Get(c.Ctx, dagName)
		if err != nil {
			return rundb.Filter{}, err
		}
		return rundb.Filter{DAGID: dag.ID}, nil
	}
	run, err := f.Run(c)
	if err != nil {
		return rundb.Filter{}, err
	}
	return rundb.Filter{DAGID: run.DAGID, Name: run.Name}, nil
}

// Instance gives the task instance that the path names, or any fault that the call has.
func (f *Finder) Instance(c *route.Call) (*instancedb.Listed, error) {
	mapIndex := c.MapIndex()
	run, err := f.Run(c)
	if err := c.FaultOr(err); err != nil {
		return nil, err
	}
	return f.Instances.Listed(c.Ctx, run, c.Path("task"), mapIndex)
}

// InstanceWithAttempts is Instance with the attempts of that instance, oldest first.
func (f *Finder) InstanceWithAttempts(c *route.Call) (*instancedb.Listed, []flow.Attempt, error) {
	instance, err := f.Instance(c)
	if err != nil {
		return nil, nil, err
	}
	all, err := f.Attempts.OfInstance(c.Ctx, instance.ID)
	return instance, all, err
}

// NoSuchTry refuses a try number that the path's task instance has not had.
func NoSuchTry(c *route.Call, number int) error {
	return flow.NotFoundf("task %q has no try %d in run %q", c.Path("task"), number, c.Path("run"))
}
