// Package servers tells tests where the real servers are, which test/cluster/services.sh starts.
package servers

import (
	"cmp"
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
)

// The servers' addresses, unless the environment names others.
var (
	MySQL   = cmp.Or(os.Getenv("MEDUSA_TEST_MYSQL"), "mysql://root@127.0.0.1:23307")
	MariaDB = cmp.Or(os.Getenv("MEDUSA_TEST_MARIADB"), "mysql://root@127.0.0.1:23306")
	Broker  = cmp.Or(os.Getenv("MEDUSA_TEST_BROKER"), "amqp://guest:guest@127.0.0.1:25673/")

	ZooKeeper = cmp.Or(os.Getenv("MEDUSA_TEST_ZOOKEEPER"), "127.0.0.1:22181")
	Etcd      = cmp.Or(os.Getenv("MEDUSA_TEST_ETCD"), "http://127.0.0.1:22379")
)

// Unique gives a name that no other test uses.
func Unique(prefix string) string { return prefix + strings.ToLower(rand.Text()[:10]) }

// Connect opens the server or database at a mysql:// URL until the test ends.
func Connect(t testing.TB, address string) *sql.DB {
	t.Helper()
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	config := mysql.NewConfig()
	config.Net = "tcp"
	config.Addr = parsed.Host
	config.User = parsed.User.Username()
	config.DBName = strings.TrimPrefix(parsed.Path, "/")
	config.Passwd, _ = parsed.User.Password()
	config.ParseTime = true
	db, err := sql.Open("mysql", config.FormatDSN())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// NewDatabase makes an empty database on a server until the test ends, and gives its URL.
func NewDatabase(t testing.TB, server string) string {
	t.Helper()
	db, name := Connect(t, server), Unique("test_")
	if _, err := db.Exec("CREATE DATABASE " + name); err != nil {
		t.Fatalf("%s does not answer; `make test-cluster` starts it: %v", server, err)
	}
	t.Cleanup(func() { _, _ = db.Exec("DROP DATABASE " + name) })
	return server + "/" + name
}
