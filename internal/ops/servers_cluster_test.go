//go:build cluster

package ops_test

import (
	"github.com/medusa-scheduler/medusa/internal/store/storetest"
)

func init() { storetest.UseServers() }
