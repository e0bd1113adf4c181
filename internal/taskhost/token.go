package taskhost

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
)

// ErrBadToken refuses a token that is not that of a running attempt.
var ErrBadToken = errors.New("the token is not that of a running attempt")

func tokenPurpose(s *store.Store) string { return "task token " + s.Installation() }

// Token lets a pod act as its attempt. It has no expiry: it is good for exactly as long as the attempt.
func Token(s *store.Store, key *secret.Key, attemptID int64) string {
	return fmt.Sprintf("%d.%s", attemptID, key.Sign(tokenPurpose(s), strconv.FormatInt(attemptID, 10)))
}

// Authenticate gives the attempt that a token stands for.
func Authenticate(ctx context.Context, s *store.Store, key *secret.Key, token string) (*flow.Attempt, *flow.Spec, error) {
	number, signature, _ := strings.Cut(token, ".")
	attemptID, err := strconv.ParseInt(number, 10, 64)
	if err != nil || !key.Verify(tokenPurpose(s), number, signature) {
		return nil, nil, ErrBadToken
	}
	attempt, spec, err := s.Attempts.WithSpec(ctx, attemptID)
	if errors.Is(err, flow.ErrNotFound) || (err == nil && attempt.State.Over()) {
		return nil, nil, ErrBadToken
	}
	return attempt, spec, err
}
