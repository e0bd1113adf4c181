package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/leader"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store"
)

// clusterFlags are shared by every process of a cluster.
type clusterFlags struct {
	database, broker, secretKey, home string
	zookeeper                         leader.ZooKeeperConfig
	connectTimeout                    time.Duration
	logBucket                         logBucket
}

func (c *clusterFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&c.database, "database", "", "MySQL or MariaDB, as mysql://user:password@host:port/name")
	flags.StringVar(&c.broker, "broker", "", "RabbitMQ, as amqp://user:password@host:port/vhost")
	flags.StringVar(&c.zookeeper.Servers, "zookeeper", "", "ZooKeeper, as host:port,...[/chroot]; without it only one scheduler may run")
	flags.StringVar(&c.zookeeper.Auth, "zookeeper-auth", "", "user:password for ZooKeeper's digest scheme")
	spanVar(flags, &c.zookeeper.Refresh, "leader-refresh", 5*time.Second, "how often the leader's key and each process's registration are rewritten")
	spanVar(flags, &c.zookeeper.Timeout, "leader-timeout", 30*time.Second, "how long they outlive a process that has fallen silent")
	flags.StringVar(&c.secretKey, "secret-key", "", "the key, the same for every process, that encrypts and signs")
	flags.StringVar(&c.home, "home", "", "the folder for working files (default: medusa in the user's cache folder)")
	c.logBucket.add(flags)
	spanVar(flags, &c.connectTimeout, "connect-timeout", time.Minute, "how long to wait, at the start, for the database and its schema")
}

func (c *clusterFlags) location() (store.Location, error) {
	if err := required("database", c.database, "mysql://user:password@host:port/name"); err != nil {
		return store.Location{}, err
	}
	location, err := store.ParseLocation(c.database)
	if err != nil {
		return location, fmt.Errorf("--database: %w", err)
	}
	return location, nil
}

// withCluster connects to the cluster's servers and calls use.
func (a *app) withCluster(ctx context.Context, c *clusterFlags, use func(*parts) error) error {
	location, err := c.location()
	if err != nil {
		return err
	}
	if err := required("broker", c.broker, "amqp://user:password@host:port/"); err != nil {
		return err
	}
	if err := required("secret-key", c.secretKey, "a long random text that every process shares, as from `openssl rand -hex 32`"); err != nil {
		return err
	}
	key, err := secret.NewKey(c.secretKey)
	if err != nil {
		return err
	}
	a.warnOfShortKey(c.secretKey)
	dir, err := c.workingFolder()
	if err != nil {
		return err
	}
	messages, err := broker.DialRabbitMQ(c.broker, a.logger)
	if err != nil {
		return fmt.Errorf("--broker: %w", err)
	}
	s, err := a.awaitStore(ctx, location, key, c.connectTimeout)
	if err != nil {
		return errors.Join(err, messages.Close())
	}
	p := newParts(s, messages, key, dir)
	err = a.useLogBucket(s, c.logBucket)
	if err == nil {
		err = use(p)
	}
	return errors.Join(err, p.close())
}

func (c *clusterFlags) workingFolder() (string, error) {
	if c.home != "" {
		return filepath.Abs(c.home)
	}
	if cache, err := os.UserCacheDir(); err == nil {
		return filepath.Join(cache, "medusa"), nil
	}
	return os.MkdirTemp("", "medusa-") // a container's user may have no home
}

// awaitStore lets processes start in any order, before the database or its migration.
func (a *app) awaitStore(ctx context.Context, location store.Location, key *secret.Key, timeout time.Duration) (*store.Store, error) {
	deadline := time.Now().Add(timeout)
	for said := false; ; said = true {
		s, err := store.Open(ctx, location, key)
		if !errors.Is(err, store.ErrUnavailable) || time.Now().After(deadline) {
			return s, err
		}
		if !said {
			a.logger.Warn("waiting for the database", "error", err, "at_most", timeout)
		}
		if !service.Sleep(ctx, 250*time.Millisecond) {
			return nil, err
		}
	}
}

func (a *app) warnOfShortKey(key string) {
	if key != "" && len(key) < secret.SafeLength {
		a.logger.Warn("--secret-key is short enough to be guessed", "least_safe_length", secret.SafeLength)
	}
}
