//go:build cluster

package retention_test

import (
	"github.com/medusa-scheduler/medusa/internal/store/storetest"
)

func init() { storetest.UseServers() }
