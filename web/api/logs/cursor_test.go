package logs

import (
	"errors"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

func FuzzLogToken(f *testing.F) {
	f.Add((&cursor{attemptID: 7, edition: 1, offset: 4096}).token())
	f.Add((&cursor{attemptID: 7, edition: 1, offset: -1}).token())
	f.Fuzz(func(t *testing.T, token string) {
		place, err := resume(7, token)
		if errors.Is(err, flow.ErrInvalid) {
			return
		}
		if place.attemptID != 7 || place.offset < 0 {
			t.Fatalf("the token gave %+v", place)
		}
		if again, err := resume(7, place.token()); err != nil || *again != *place {
			t.Fatalf("the token gave %+v, and its own token %+v, %v", place, again, err)
		}
	})
}
