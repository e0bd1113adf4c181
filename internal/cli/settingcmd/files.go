package settingcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/cli/settings"
)

const maxSettingsFile = 64 << 20

func (f *family) importPoolsCommand() *cobra.Command {
	return f.importCommand(settings.Pools, "", func() string { return "overwrite" })
}

func (f *family) importVariablesCommand() *cobra.Command {
	action := cmdline.OneOf("overwrite", "overwrite", "fail", "skip")
	cmd := f.importCommand(settings.Variables, "--action-on-existing-key overwrite", action.String)
	cmd.Flags().VarP(&action, "action-on-existing-key", "a", "what to do about a Variable that exists")
	return cmd
}

func (f *family) importConnectionsCommand() *cobra.Command {
	var overwrite bool
	cmd := f.importCommand(settings.Connections, "--overwrite", func() string {
		if overwrite {
			return "overwrite"
		}
		return "skip"
	})
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace the Connections that exist")
	return cmd
}

// importCommand reads the whole file before it changes anything. onExisting gives overwrite, skip or fail.
func (f *family) importCommand(k settings.Kind, overwriteFlag string, onExisting func() string) *cobra.Command {
	summary := "Import " + k.Noun + "s from one of Airflow's .json, .yaml or .env files; - is JSON on standard input"
	return remote.Command("import FILE", summary, func(ctx context.Context, api *remote.Client, args []string) error {
		all, err := readSettings(k, args[0])
		if err != nil {
			return err
		}
		stored, err := k.Stored(ctx, api)
		if err != nil {
			return err
		}
		tally := settings.NewTally()
		for _, setting := range all {
			if name := setting.Text(k.Key); stored[name] != nil && onExisting() != "overwrite" {
				tally.Skipped = append(tally.Skipped, name)
			}
		}
		if len(tally.Skipped) > 0 && onExisting() == "fail" {
			return fmt.Errorf("nothing was imported, as these exist: %s", strings.Join(tally.Skipped, ", "))
		}
		for _, setting := range all {
			name := setting.Text(k.Key)
			if stored[name] != nil && onExisting() == "skip" {
				continue
			}
			if setting.Is("include_deferred") {
				f.out.Tell("Pool %s: include_deferred has no effect, since a task that waits holds no slot.", console.Cell(name))
			}
			if err := k.Put(ctx, api, setting, stored[name], false, &tally); err != nil {
				return err
			}
		}
		if len(tally.Skipped) > 0 {
			f.out.Tell("These exist, and %s replaces them: %s", overwriteFlag, strings.Join(tally.Skipped, ", "))
		}
		for _, name := range slices.Sorted(maps.Keys(tally.Refused)) {
			f.out.Tell("%s %s was refused: %s", k.Noun, console.Cell(name), tally.Refused[name])
		}
		if err := f.out.Report(tally, "%s", settings.TallyLine(k, tally)); err != nil || len(tally.Refused) == 0 {
			return err
		}
		return console.ErrReported
	})
}

func readSettings(k settings.Kind, path string) (all []remote.Object, err error) {
	file := os.Stdin
	if path != "-" {
		file, err = os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
	}
	content, err := io.ReadAll(io.LimitReader(file, maxSettingsFile+1))
	if err != nil {
		return nil, err
	} else if len(content) > maxSettingsFile {
		return nil, fmt.Errorf("%s passes the limit of %d MiB; split it", path, maxSettingsFile>>20)
	}
	all, err = k.Parse(content, settings.FormatOf(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return all, nil
}

func (f *family) exportCommand(k settings.Kind) *cobra.Command {
	return f.exportAs(k, func(path string) (settings.Format, error) {
		if format := settings.FormatOf(path); format != settings.Env {
			return format, nil
		}
		return "", fmt.Errorf("a .env file cannot hold every %s; name a .json or .yaml file", k.Noun)
	})
}

func (f *family) exportConnectionsCommand() *cobra.Command {
	format := cmdline.OneOf("", "json", "yaml", "env")
	spelling := cmdline.OneOf("", "uri", "json")
	cmd := f.exportAs(settings.Connections, func(path string) (settings.Format, error) {
		switch chosen := cmp.Or(settings.Format(format.Value), settings.FormatOf(path)); {
		case spelling.Value != "" && chosen != settings.Env:
			return "", errors.New("--serialization-format is only for a .env file, or --file-format env")
		case spelling.Value == "json":
			return settings.EnvJSON, nil
		default:
			return chosen, nil
		}
	})
	cmd.Flags().Var(&format, "file-format", "the file's format (default: by its ending, or else json)")
	cmd.Flags().Var(&format, "format", "")
	cmd.Flags().Lookup("format").Hidden = true // its name before Airflow 2.3
	cmd.Flags().Var(&spelling, "serialization-format", "how a .env file spells each Connection (default: uri)")
	return cmd
}

func (f *family) exportAs(k settings.Kind, formatOf func(path string) (settings.Format, error)) *cobra.Command {
	summary := "Write every " + k.Noun + ", with its secrets, to a file that only you can read; - is standard output"
	return remote.Command("export FILE", summary, func(ctx context.Context, api *remote.Client, args []string) error {
		format, err := formatOf(args[0])
		if err != nil {
			return err
		}
		stored, err := k.Stored(ctx, api)
		if err != nil {
			return err
		}
		content, err := k.File(stored, format)
		if err != nil {
			return err
		}
		if args[0] == "-" {
			_, err = f.out.Stdout.Write(content)
			return err
		}
		if err := writePrivate(args[0], content); err != nil {
			return err
		}
		return f.out.Report(remote.Object{"file": args[0], "exported": len(stored)}, "Exported %s to %s.", console.Plural(len(stored), k.Noun), args[0])
	})
}

// writePrivate also closes a file that was there before to others, and leaves a pipe or a device as it is.
func writePrivate(path string, content []byte) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if err := os.Chmod(path, 0o600); err != nil {
			return err
		}
	}
	return os.WriteFile(path, content, 0o600)
}
