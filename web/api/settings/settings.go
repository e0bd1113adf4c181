// Package settings serves pools, Variables and Connections, each with a handler of its own.
//
// Only the two routes that export give secrets as they are stored. They are audited although they change nothing.
package settings

import (
	"errors"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// mayCreate decides from the outcome of looking a name up. It gives conflict if the name is taken.
func mayCreate(c *route.Call, lookupErr, conflict error) error {
	switch {
	case errors.Is(lookupErr, flow.ErrNotFound):
		return nil
	case lookupErr != nil:
		return lookupErr
	case c.Overwrite:
		return nil
	default:
		return conflict
	}
}

// checkSameName refuses a patch that would rename its item.
func checkSameName(field, given, current string) error {
	if given != current {
		return edge.BadField("body", field, "must be %q, as in the path", current)
	}
	return nil
}
