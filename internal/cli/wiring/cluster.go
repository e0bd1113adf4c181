package wiring

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
)

// WithCluster connects to a cluster's servers, calls use, and disconnects.
func WithCluster(ctx context.Context, flags *flagset.Cluster, logger *slog.Logger, use func(*Parts) error) (err error) {
	parts, err := connect(ctx, flags, logger)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, parts.Close()) }()
	if err := flags.LogBucket.Attach(parts.Store, logger); err != nil {
		return err
	}
	return use(parts)
}

func connect(ctx context.Context, flags *flagset.Cluster, logger *slog.Logger) (*Parts, error) {
	location, err := flags.Location()
	if err != nil {
		return nil, err
	}
	if err := cmdline.Required("broker", flags.Broker, "amqp://user:password@host:port/"); err != nil {
		return nil, err
	}
	const keyAdvice = "a long random text that every process shares, as from `openssl rand -hex 32`"
	if err := cmdline.Required("secret-key", flags.SecretKey, keyAdvice); err != nil {
		return nil, err
	}
	key, err := secret.NewKey(flags.SecretKey)
	if err != nil {
		return nil, err
	}
	WarnOfShortKey(flags.SecretKey, logger)
	dir, err := flags.WorkingFolder()
	if err != nil {
		return nil, err
	}
	messages, err := broker.DialRabbitMQ(flags.Broker, logger)
	if err != nil {
		return nil, fmt.Errorf("--broker: %w", err)
	}
	s, err := awaitStore(ctx, location, key, flags.ConnectTimeout, logger)
	if err != nil {
		return nil, errors.Join(err, messages.Close())
	}
	return newParts(s, messages, key, dir, logger), nil
}

// awaitStore tries until the timeout, so that a process may start before the database or its migration.
func awaitStore(ctx context.Context, at dialect.Location, key *secret.Key, timeout time.Duration, logger *slog.Logger) (*store.Store, error) {
	deadline := time.Now().Add(timeout)
	for try := 1; ; try++ {
		s, err := store.Open(ctx, at, key)
		if err == nil {
			return s.AsSystem(), nil // The web takes a view of its own for people.
		}
		if !errors.Is(err, dialect.ErrUnavailable) || time.Now().After(deadline) {
			return s, err
		}
		if try == 1 {
			logger.Warn("waiting for the database", "error", err, "at_most", timeout)
		}
		if !service.Sleep(ctx, 250*time.Millisecond) {
			return nil, err
		}
	}
}

// WarnOfShortKey logs a warning if the value of --secret-key could be guessed.
func WarnOfShortKey(key string, logger *slog.Logger) {
	if key != "" && len(key) < secret.SafeLength {
		logger.Warn("--secret-key is short enough to be guessed", "least_safe_length", secret.SafeLength)
	}
}
