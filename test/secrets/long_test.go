//go:build long

package secrets

import (
	"fmt"
	"testing"
)

func TestLongNoSecretReachesAViewer(t *testing.T) {
	for next := range uint64(10) {
		t.Run(fmt.Sprint(next), func(t *testing.T) { plantAndSearch(t, *seed+10+next) })
	}
}
