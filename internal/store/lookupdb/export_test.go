package lookupdb

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/flow/lookup"
)

const MaxSearchValues = maxSearchValues

// FindAtMost searches for instances with a lower limit than a task has.
func FindAtMost(ctx context.Context, s *Store, search lookup.Search, most int) error {
	l := searchListing(search, "i.id", "instances i JOIN runs r ON r.id = i.run_id")
	_, _, err := find[int64](ctx, s, l, search, "i.id", most)
	return err
}
