// Package callers says on whose behalf the store is used, and so which DAGs a call may read or change.
package callers

import (
	"context"
	"errors"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/roles"
)

// ErrMissing refuses a call that names no caller. It is a fault in the program, never in a request.
var ErrMissing = errors.New("the store was called with no caller; use callers.Within for a person, or Store.AsSystem for Medusa itself")

// Caller is whoever uses the store. The zero value may do nothing.
type Caller struct {
	// Role is the role that the call needs.
	Role roles.Role
	// Acts holds the DAGs in which the caller has that role, and Sees those in which they have any role.
	Acts, Sees roles.Purview
}

// System is Medusa itself, which reaches every DAG.
func System() Caller {
	return Caller{Role: roles.Admin, Acts: roles.Purview{All: true}, Sees: roles.Purview{All: true}}
}

type contextKey struct{}

// With gives a context whose calls are the caller's.
func With(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, contextKey{}, caller)
}

// Within limits a context to the DAGs in which the grants give a role. Lists leave the other DAGs out. A lookup refuses
// such a DAG as forbidden if the grants allow seeing it, and otherwise as not found.
func Within(ctx context.Context, grants roles.Grants, role roles.Role) context.Context {
	return With(ctx, Caller{Role: role, Acts: grants.Purview(role), Sees: grants.Purview(roles.Viewer)})
}

// Of gives the caller that a context names.
func Of(ctx context.Context) (caller Caller, named bool) {
	caller, named = ctx.Value(contextKey{}).(Caller)
	return caller, named
}

// AsViewer widens the caller to all the DAGs that they may see.
func (c Caller) AsViewer() Caller { return Caller{Role: roles.Viewer, Acts: c.Sees, Sees: c.Sees} }

// Condition gives an SQL condition that limits a column of DAG numbers to those that the caller acts in.
func (c Caller) Condition(column string) (condition string, args []any) {
	if c.Acts.All {
		return "TRUE", nil
	}
	return column + " IN (SELECT dag_id FROM dag_teams WHERE team IN ?)", []any{c.Acts.Teams}
}

// Check refuses a DAG that the caller does not act in.
func (c Caller) Check(dagName string, owners []string) error {
	switch {
	case c.Acts.Covers(owners):
		return nil
	case c.Sees.Covers(owners):
		return flow.Forbiddenf("that needs the role %s in DAG %q; ask an admin for it", c.Role, dagName)
	default:
		return NoDAG(dagName)
	}
}

// NoDAG is the answer both for a DAG that does not exist and for one that the caller may not see.
func NoDAG(name string) error { return flow.NotFoundf("there is no DAG %q", name) }
