package dbcmd

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/cli/home"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/backup"
)

func (f *family) migrateCommand() *cobra.Command {
	var cluster flagset.Cluster
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Create or update the schema of a cluster's database",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			location, err := cluster.Location()
			if err != nil {
				return err
			}
			from, to, err := store.Migrate(cmd.Context(), location)
			switch {
			case err != nil:
				return err
			case f.out.WantsData():
				return f.out.PrintData(map[string]int64{"from": from, "to": to})
			case from == to:
				f.out.Announce("The schema is up to date, at version %d.", to)
			default:
				f.out.Announce("The schema is now at version %d.", to)
			}
			return nil
		},
	}
	// The command accepts all of a cluster's flags, so that one list of flags serves every process.
	cluster.Add(cmd.Flags())
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "database" })
	return cmd
}

func (f *family) backupCommand() *cobra.Command {
	var source flagset.Database
	var logBucket flagset.LogBucket
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the database to a new file, while Medusa runs",
		Args:  cmdline.Arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file := args[0]
			location, err := source.LocateExisting()
			if err != nil {
				return err
			}
			if err := backup.Create(cmd.Context(), location, file); err != nil {
				return err
			}
			key := "the cluster's --secret-key"
			if source.InHome() {
				key = source.Home.KeyFile() + ", unless --secret-key gives it"
			}
			message := fmt.Sprintf("Wrote %s. Keep the key too, apart from it: %s.", file, key)
			if logBucket != "" {
				message += " The logs in --log-bucket are not in it."
			}
			return f.out.Report(map[string]string{"file": file}, "%s", message)
		},
	}
	source.Add(cmd.Flags())
	logBucket.Add(cmd.Flags())
	cmd.Flags().Lookup("log-bucket").Hidden = true // The flag only adds a reminder to the message.
	return cmd
}

func (f *family) restoreCommand() *cobra.Command {
	var target flagset.Database
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill a new database, of either kind, from a backup",
		Args:  cmdline.Arguments(1, 1),
		RunE:  func(cmd *cobra.Command, args []string) error { return f.restore(cmd.Context(), args[0], &target) },
	}
	target.Add(cmd.Flags())
	return cmd
}

func (f *family) restore(ctx context.Context, file string, target *flagset.Database) error {
	location, err := target.Locate()
	if err != nil {
		return err
	}
	advice := "give that as --secret-key"
	if target.InHome() {
		lock, err := target.Home.Lock()
		if err != nil {
			return err
		}
		defer func() { _ = lock.Close() }()
		advice += fmt.Sprintf(", or copy the old %s to %s", home.KeyName, target.Home)
	}
	err = backup.Restore(ctx, file, location)
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%w; give the file that `medusa db backup` wrote", err)
	}
	if err != nil {
		return err
	}
	return f.out.Report(map[string]string{"file": file}, "Restored %s. It needs the key that it had: %s.", location, advice)
}
