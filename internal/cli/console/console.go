// Package console is how a command talks to its user. It prints results as --output asks, writes the log, and asks before a change.
//
// Results go to stdout. Progress, hints, questions and the log go to stderr, so that a script can read stdout whole.
package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
)

// ErrReported ends a command with status 1 when its output has already said why.
var ErrReported = errors.New("reported")

// Console is a process's two output streams, with the flags that say how to write to them.
type Console struct {
	Stdout, Stderr io.Writer
	// Logger is nil until StartLogging, because the flags that shape it are read after the commands are made.
	Logger *slog.Logger

	output    cmdline.Choice
	logLevel  cmdline.Choice
	logFormat cmdline.Choice
	// onlyTable is set once stdout is kept for the records of a plain table.
	onlyTable bool
}

// New makes a Console with the default formats.
func New(stdout, stderr io.Writer) *Console {
	return &Console{
		Stdout:    stdout,
		Stderr:    stderr,
		output:    cmdline.OneOf(outputTable, outputTable, outputJSON, outputYAML, outputPlain),
		logLevel:  cmdline.OneOf("info", "debug", "info", "warn", "error"),
		logFormat: cmdline.OneOf("text", "text", "json"),
	}
}

// AddFlags adds --output, --log-level and --log-format.
func (c *Console) AddFlags(flags *pflag.FlagSet) {
	flags.VarP(&c.output, "output", "o", "how to print results")
	flags.Var(&c.logLevel, "log-level", "the least important messages to log")
	flags.Var(&c.logFormat, "log-format", "how to write log messages")
}

// PrintError reports the error that ended a command, in the format that its reader expects.
func (c *Console) PrintError(err error) {
	switch {
	case errors.Is(err, ErrReported):
		// The command's output has said why.
	case c.WantsData():
		_ = c.PrintData(map[string]string{"error": err.Error()}) // There is nowhere left to report a failure.
	case c.logsJSON():
		c.newLogger().Error("stopped by an error", "error", err)
	default:
		_, _ = fmt.Fprintln(c.Stderr, "medusa:", err)
	}
}

// Aside gives a Console that prints tables for people on stderr, to show what a question is about.
func (c *Console) Aside() *Console { return New(c.Stderr, c.Stderr) }

// Confirm asks a question, and gives an error unless the answer is yes.
func (c *Console) Confirm(ctx context.Context, question string) error {
	_, _ = io.WriteString(c.Stderr, question+" [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // No input counts as no.
		answers <- line
	}()
	var answer string
	select {
	case answer = <-answers:
	case <-ctx.Done():
		// An interruption counts as no.
	}
	if !strings.HasSuffix(answer, "\n") {
		c.Tell("")
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	if answer != "y" && answer != "yes" {
		return errors.New("nothing was changed; answer y, or give --yes")
	}
	return nil
}
