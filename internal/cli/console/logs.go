package console

import (
	"fmt"
	"io"
	"log/slog"
	"os"

	"google.golang.org/grpc/grpclog"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
)

func (c *Console) logsJSON() bool { return c.logFormat.Value == "json" }

// PresetLogFormat reads MEDUSA_LOG_FORMAT before the command line is parsed, so that a mistake in a flag is reported in that format.
func (c *Console) PresetLogFormat() {
	_ = c.logFormat.Set(os.Getenv(cmdline.EnvironmentName("log-format"))) // A wrong value is reported when the flags are filled.
}

// StartLogging makes the Logger. It also sends there what libraries would write straight to stderr:
// the standard logger's lines, such as net/http's, and gRPC's errors.
func (c *Console) StartLogging() {
	c.Logger = c.newLogger()
	slog.SetDefault(c.Logger)
	slog.SetLogLoggerLevel(slog.LevelWarn)
	errorLog := slog.NewLogLogger(c.Logger.Handler(), slog.LevelError)
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, errorLog.Writer()))
}

// LogOnlyWarnings replaces the Logger with one that drops messages below a warning.
func (c *Console) LogOnlyWarnings() {
	c.logLevel.Value = "warn"
	c.Logger = c.newLogger()
}

func (c *Console) newLogger() *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(c.logLevel.Value)) // The flag allows only levels that slog knows.
	options := &slog.HandlerOptions{Level: level}
	if c.logsJSON() {
		return slog.New(slog.NewJSONHandler(c.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(c.Stderr, options))
}

// Announce prints what a server tells whoever starts it, whatever the log level. Among JSON logs it is JSON too,
// because a container's two streams end up in one place.
func (c *Console) Announce(format string, args ...any) {
	if c.logsJSON() {
		slog.New(slog.NewJSONHandler(c.Stdout, nil)).Info(fmt.Sprintf(format, args...))
		return
	}
	c.Printf(format+"\n", args...)
}
