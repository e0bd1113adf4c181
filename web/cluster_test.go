//go:build cluster

package web_test

import (
	"testing"

	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/test/servers"
)

func TestAPIOnMySQL(t *testing.T) {
	for product, server := range map[string]string{"MySQL": servers.MySQL, "MariaDB": servers.MariaDB} {
		for name, scenario := range scenarios {
			t.Run(product+"/"+name, func(t *testing.T) {
				t.Parallel()
				scenario(newSiteAt(t, must(dialect.ParseLocation(servers.NewDatabase(t, server)))))
			})
		}
	}
}
