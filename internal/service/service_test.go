package service

import (
	"errors"
	"slices"
	"testing"
	"time"
)

func TestAPauseDoublesUntilAPassSucceeds(t *testing.T) {
	failed := errors.New("failed")
	pacer := Pacer{Interval: 5, FirstRetry: 1}
	var pauses []time.Duration
	for _, result := range []error{nil, failed, failed, failed, failed, failed, nil, failed} {
		pauses = append(pauses, pacer.PauseAfter(result))
	}
	if want := []time.Duration{5, 1, 2, 4, 5, 5, 5, 1}; !slices.Equal(pauses, want) {
		t.Errorf("the pauses are %v, want %v", pauses, want)
	}
}
