package lookupdb_test

import (
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/lookup"
	"github.com/medusa-scheduler/medusa/internal/store/lookupdb"
	"github.com/medusa-scheduler/medusa/internal/store/storetest"
)

func TestASearchIsRefusedRatherThanCutShort(t *testing.T) {
	storetest.OnEachStore(t, func(r *storetest.Rig) {
		r.Start("a,b,c")
		search := func(search lookup.Search) error {
			return lookupdb.FindAtMost(r.Context(), r.Store.Lookups, search, 2)
		}
		r.Check(search(lookup.Search{Limit: new(2)}))
		r.Check(search(lookup.Search{CountOnly: true}))
		for _, refused := range []lookup.Search{{}, {Limit: new(3)}, {Limit: new(-1)},
			{RunIDs: make([]string, lookupdb.MaxSearchValues+1)}} {
			r.ExpectError(search(refused), flow.ErrInvalid)
		}
	})
}
