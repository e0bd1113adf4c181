//go:build cluster

package store_test

import (
	"github.com/medusa-scheduler/medusa/internal/store/storetest"
)

func init() { storetest.UseServers() }
