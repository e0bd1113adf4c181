//go:build cluster

package storetest

import (
	"testing"

	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/test/servers"
)

// UseServers has the tests run on MySQL and MariaDB too.
func UseServers() {
	for name, server := range map[string]string{"mysql": servers.MySQL, "mariadb": servers.MariaDB} {
		backends[name] = func(t *testing.T) dialect.Location {
			return Must(dialect.ParseLocation(servers.NewDatabase(t, server)))(t)
		}
	}
}
