package flagset

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/leader"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
)

// Cluster is the flags that every process of a cluster shares.
type Cluster struct {
	Database, Broker, SecretKey, Home string
	ZooKeeper                         leader.ZooKeeperConfig
	ConnectTimeout                    time.Duration
	LogBucket                         LogBucket
}

// Add adds the flags.
func (c *Cluster) Add(flags *pflag.FlagSet) {
	flags.StringVar(&c.Database, "database", "", "MySQL or MariaDB, as mysql://user:password@host:port/name")
	flags.StringVar(&c.Broker, "broker", "", "RabbitMQ, as amqp://user:password@host:port,.../vhost")
	flags.StringVar(&c.ZooKeeper.Servers, "zookeeper", "", "ZooKeeper, as host:port,...[/chroot]; without it only one scheduler may run")
	flags.StringVar(&c.ZooKeeper.Auth, "zookeeper-auth", "", "user:password for ZooKeeper's digest scheme")
	cmdline.DurationVar(flags, &c.ZooKeeper.Refresh, "leader-refresh", 5*time.Second,
		"how often the leader's key and each process's registration are rewritten")
	cmdline.DurationVar(flags, &c.ZooKeeper.Timeout, "leader-timeout", 30*time.Second,
		"how long they outlive a process that has fallen silent")
	flags.StringVar(&c.SecretKey, "secret-key", "", "the key, the same for every process, that encrypts and signs")
	flags.StringVar(&c.Home, "home", "", "the folder for working files (default: medusa in the user's cache folder)")
	c.LogBucket.Add(flags)
	cmdline.DurationVar(flags, &c.ConnectTimeout, "connect-timeout", time.Minute,
		"how long to wait, at the start, for the database and its schema")
}

// Location gives the cluster's database.
func (c *Cluster) Location() (dialect.Location, error) { return parseDatabase(c.Database) }

func parseDatabase(address string) (dialect.Location, error) {
	if err := cmdline.Required("database", address, "mysql://user:password@host:port/name"); err != nil {
		return dialect.Location{}, err
	}
	location, err := dialect.ParseLocation(address)
	if err != nil {
		return location, fmt.Errorf("--database: %w", err)
	}
	return location, nil
}

// WorkingFolder gives the folder for this process's working files.
func (c *Cluster) WorkingFolder() (string, error) {
	if c.Home != "" {
		return filepath.Abs(c.Home)
	}
	cache, err := os.UserCacheDir()
	if err != nil { // A container's user may have no home.
		return os.MkdirTemp("", "medusa-")
	}
	return filepath.Join(cache, "medusa"), nil
}
