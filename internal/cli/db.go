package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/leader"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
)

func (a *app) dbCommand() *cobra.Command {
	return group("db", "Look after the database", a.migrateCommand(), a.backupCommand(), a.restoreCommand(), a.cleanCommand())
}

func (a *app) migrateCommand() *cobra.Command {
	var cluster clusterFlags
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Create or update the schema of a cluster's database",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			location, err := cluster.location()
			if err != nil {
				return err
			}
			from, to, err := store.Migrate(cmd.Context(), location)
			switch {
			case err != nil:
				return err
			case a.wantsData():
				return a.printData(map[string]int64{"from": from, "to": to})
			case from == to:
				a.announce("The schema is up to date, at version %d.", to)
			default:
				a.announce("The schema is now at version %d.", to)
			}
			return nil
		},
	}
	// It takes the flags that it has no use for, so that one list of them serves every process.
	cluster.add(cmd.Flags())
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "database" })
	return cmd
}

// databaseFlags name a cluster's database or a standalone's.
type databaseFlags struct{ clusterFlags }

func (d *databaseFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&d.database, "database", "", "a cluster's MySQL or MariaDB, as mysql://user:password@host:port/name")
	flags.StringVar(&d.home, "home", "", "without --database, a standalone's home folder (default: ~/.medusa)")
}

func (d *databaseFlags) locate() (location store.Location, err error) {
	if d.database != "" {
		return d.location()
	}
	d.home, err = homeFolder(d.home)
	return store.SQLite(filepath.Join(d.home, databaseFile)), err
}

func (d *databaseFlags) locateExisting() (store.Location, error) {
	location, err := d.locate()
	if err == nil && d.database == "" {
		_, err = os.Stat(filepath.Join(d.home, databaseFile))
		if errors.Is(err, os.ErrNotExist) {
			err = fmt.Errorf("%s has no database; name a standalone's with --home, or a cluster's with --database", d.home)
		}
	}
	return location, err
}

// openExisting makes neither a database nor a key.
func (d *databaseFlags) openExisting(ctx context.Context) (*store.Store, error) {
	location, err := d.locateExisting()
	keyText := d.secretKey
	if err == nil && d.database == "" && keyText == "" {
		keyText, err = keptKey(filepath.Join(d.home, keyFile), filepath.Join(d.home, databaseFile))
	}
	err = cmp.Or(err, required("secret-key", keyText, "the key that the other processes have"))
	if err != nil {
		return nil, err
	}
	key, err := secret.NewKey(keyText)
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, location, key)
}

func (d *databaseFlags) whereTheKeyIs() string {
	if d.database != "" {
		return "the cluster's --secret-key"
	}
	return filepath.Join(d.home, keyFile) + ", unless --secret-key gives it"
}

func (a *app) backupCommand() *cobra.Command {
	var source databaseFlags
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the database to a new file, while Medusa runs",
		Args:  arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			location, err := source.locateExisting()
			if err == nil {
				err = store.Backup(cmd.Context(), location, args[0])
			}
			message := fmt.Sprintf("Wrote %s. Keep the key too, apart from it: %s.", args[0], source.whereTheKeyIs())
			if source.logBucket != "" {
				message += " The logs in --log-bucket are not in it."
			}
			return a.reportCopy(err, args[0], message)
		},
	}
	source.add(cmd.Flags())
	source.logBucket.add(cmd.Flags())
	cmd.Flags().Lookup("log-bucket").Hidden = true // it only adds a reminder
	return cmd
}

func (a *app) restoreCommand() *cobra.Command {
	var target databaseFlags
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill a new database, of either kind, from a backup",
		Args:  arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			location, err := target.locate()
			if err == nil && target.database == "" {
				var lock *leader.Home
				lock, err = makeHome(target.home)
				if err == nil {
					defer func() { _ = lock.Close() }()
				}
			}
			if err == nil {
				err = store.Restore(cmd.Context(), args[0], location)
			}
			if errors.Is(err, os.ErrNotExist) {
				err = fmt.Errorf("%w; give the file that `medusa db backup` wrote", err)
			}
			way := "give that as --secret-key"
			if target.database == "" {
				way += ", or copy the old " + keyFile + " to " + target.home
			}
			return a.reportCopy(err, args[0], fmt.Sprintf("Restored %s. It needs the key that it had: %s.", location, way))
		},
	}
	target.add(cmd.Flags())
	return cmd
}

func (a *app) reportCopy(err error, file, message string) error {
	switch {
	case err != nil:
		return err
	case a.wantsData():
		return a.printData(map[string]string{"file": file})
	}
	a.printf("%s\n", message)
	return nil
}
