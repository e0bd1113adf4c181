package api

import (
	"errors"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

func FuzzLogToken(f *testing.F) {
	f.Add((&logCursor{7, 1, 4096}).token())
	f.Add((&logCursor{7, 1, -1}).token())
	f.Fuzz(func(t *testing.T, token string) {
		cursor, err := resumeCursor(7, token)
		if errors.Is(err, flow.ErrInvalid) {
			return
		}
		if again, err := resumeCursor(7, cursor.token()); err != nil || *again != *cursor || cursor.attemptID != 7 || cursor.offset < 0 {
			t.Fatalf("the token gave %+v, and its own token %+v, %v", cursor, again, err)
		}
	})
}
