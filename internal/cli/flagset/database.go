package flagset

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/home"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
)

// Database is the flags that name a cluster's database or a standalone's.
type Database struct {
	// Address is empty for a standalone's database.
	Address string
	// Home is the value of --home. Locate makes it a full path.
	Home home.Dir
	// SecretKey has no flag here. A command that decrypts adds its own.
	SecretKey string
}

// Add adds the flags.
func (d *Database) Add(flags *pflag.FlagSet) {
	flags.StringVar(&d.Address, "database", "", "a cluster's MySQL or MariaDB, as mysql://user:password@host:port/name")
	flags.StringVar((*string)(&d.Home), "home", "", "without --database, a standalone's home folder (default: ~/.medusa)")
}

// InHome reports whether the database is a standalone's.
func (d *Database) InHome() bool { return d.Address == "" }

// Locate gives the database, which need not exist.
func (d *Database) Locate() (dialect.Location, error) {
	if !d.InHome() {
		return parseDatabase(d.Address)
	}
	var err error
	d.Home, err = home.Find(string(d.Home))
	return dialect.SQLite(d.Home.Database()), err
}

// LocateExisting is like Locate, but refuses a home folder that has no database.
func (d *Database) LocateExisting() (dialect.Location, error) {
	location, err := d.Locate()
	if err != nil || !d.InHome() {
		return location, err
	}
	_, err = os.Stat(d.Home.Database())
	if errors.Is(err, os.ErrNotExist) {
		return location, fmt.Errorf("%s has no database; name a standalone's with --home, or a cluster's with --database", d.Home)
	}
	return location, err
}

// OpenExisting opens the database. It makes neither a database nor a key.
func (d *Database) OpenExisting(ctx context.Context) (*store.Store, error) {
	location, err := d.LocateExisting()
	if err != nil {
		return nil, err
	}
	keyText := d.SecretKey
	if keyText == "" && d.InHome() {
		keyText, err = d.Home.Key()
		if err != nil {
			return nil, err
		}
	}
	if err := cmdline.Required("secret-key", keyText, "the key that the other processes have"); err != nil {
		return nil, err
	}
	key, err := secret.NewKey(keyText)
	if err != nil {
		return nil, err
	}
	s, err := store.Open(ctx, location, key)
	if err != nil {
		return nil, err
	}
	// Whoever has the database and its key may do anything.
	return s.AsSystem(), nil
}
