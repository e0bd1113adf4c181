package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
)

// ErrBadLogin means that RabbitMQ answers, and refuses the user, the password or the virtual host.
var ErrBadLogin = errors.New("it refuses the login")

// ProbeRabbitMQ logs in once, declares nothing, and describes the server.
func ProbeRabbitMQ(ctx context.Context, url string) (string, error) {
	l, err := newLink(url, slog.New(slog.DiscardHandler))
	if err != nil {
		return "", err
	}
	conn, _, err := dialAny(ctx, l.nodes, "medusa doctor")
	if isBadLogin(err) {
		return "", fmt.Errorf("RabbitMQ at %s: %w: %w", l.server, ErrBadLogin, err)
	}
	if err != nil {
		return "", fmt.Errorf("RabbitMQ at %s: %w", l.server, err)
	}
	defer hangUp(conn)
	return fmt.Sprintf("RabbitMQ %v at %s", conn.Properties["version"], l.server), nil
}
