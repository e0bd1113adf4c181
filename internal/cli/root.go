// Package cli is the medusa command. It alone wires the components together.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/version"
)

// app is what every command shares.
type app struct {
	stdout, stderr io.Writer
	logger         *slog.Logger
	output         choice
	logLevel       choice
	logFormat      choice
	// onlyTable is set once stdout is kept for the records of a plain table.
	onlyTable bool
}

func newApp(stdout, stderr io.Writer) *app {
	return &app{
		stdout: stdout, stderr: stderr,
		output:   choice{outputTable, []string{outputTable, outputJSON, outputYAML, outputPlain}},
		logLevel: choice{"info", []string{"debug", "info", "warn", "error"}}, logFormat: choice{"text", []string{"text", "json"}},
	}
}

// errReported ends a command with status 1 when its output has already said why.
var errReported = errors.New("reported")

// Main runs the command line and gives the exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	go service.TendHeap(ctx)
	a := newApp(os.Stdout, os.Stderr)
	_ = a.logFormat.Set(os.Getenv(environmentName("log-format"))) // for a mistake in the flags; a wrong value is reported with them
	err := a.rootCommand().ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
	case a.wantsData():
		_ = a.printData(map[string]string{"error": err.Error()}) // there is nowhere left to report to
	case a.logsJSON():
		a.newLogger().Error("stopped by an error", "error", err)
	default:
		_, _ = fmt.Fprintln(a.stderr, "medusa:", err)
	}
	return 1
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "medusa",
		Short: "Run Apache Airflow DAG files, with every task a Kubernetes Job",
		Long: `Medusa runs unmodified Apache Airflow DAG files, with every task a Kubernetes Job.

Every flag can also be set as an environment variable, or in the file that --config names:
--dags-folder is MEDUSA_DAGS_FOLDER, or the key dags-folder.`,
		Example:       "  medusa standalone --dags-folder dags\n  medusa dags check --dags-folder dags",
		Version:       version.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := fillFlags(cmd, sectionsOf(cmd))
			a.logger = a.newLogger()
			a.adoptLibraryLogs()
			return err
		},
	}
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-")) // as Airflow 1.10 spelt them
	})
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.String("config", "", "a YAML file of settings, whose keys are the names of flags")
	flags.VarP(&a.output, "output", "o", "how to print results")
	flags.Var(&a.logLevel, "log-level", "the least important messages to log")
	flags.Var(&a.logFormat, "log-format", "how to write log messages")
	root.AddCommand(
		a.standaloneCommand(), a.schedulerCommand(), a.workerCommand(), a.webCommand(), a.watcherCommand(), a.confdCommand(),
		a.interpreterCommand(), a.dbCommand(), a.alertsCommand(), a.imageCommand(), a.versionCommand(),
		group("dags", "Check, try out and control DAGs", a.checkCommand(), a.nextExecutionCommand(), a.testDAGCommand()),
		group("tasks", "Try out, inspect and control tasks", a.renderCommand(), a.testTaskCommand()),
	)
	root.AddCommand(a.doctorCommand(root))
	a.addRemoteCommands(root)
	completeFlags(root)
	return root
}

// group makes a command that only holds others, and refuses a name that it does not know.
func group(name, summary string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: summary, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

// arguments accepts from least to most arguments, and shows the usage otherwise.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

func (a *app) newLogger() *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(a.logLevel.value)) // the flag allows only what slog knows
	options := &slog.HandlerOptions{Level: level}
	if a.logsJSON() {
		return slog.New(slog.NewJSONHandler(a.stderr, options))
	}
	return slog.New(slog.NewTextHandler(a.stderr, options))
}
