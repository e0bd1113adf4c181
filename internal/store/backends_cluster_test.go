//go:build cluster

package store

import (
	"testing"

	"github.com/medusa-scheduler/medusa/test/servers"
)

func init() {
	for name, server := range map[string]string{"mysql": servers.MySQL, "mariadb": servers.MariaDB} {
		backends[name] = func(t *testing.T) Location { return must(ParseLocation(servers.NewDatabase(t, server)))(t) }
	}
}
