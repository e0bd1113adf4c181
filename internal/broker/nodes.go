package broker

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

// node is one server of a RabbitMQ cluster.
type node struct {
	url string
	// server is the address without the login.
	server string
}

// urlParts cuts a URL into what comes before its hosts, the hosts, and what follows them.
var urlParts = regexp.MustCompile(`^([^/]*://(?:[^/?]*@)?)([^/?]*)(.*)$`)

// errBadURL stands in for the parsers' own errors, which quote the password.
var errBadURL = errors.New("the broker's URL must look like amqp://user:password@host:5672/vhost, " +
	"with commas between several hosts, and any special characters in the password percent-encoded")

// parseNodes reads a URL that may name several hosts, such as amqp://user:password@one:5672,two:5672/.
func parseNodes(address string) ([]node, error) {
	parts := urlParts.FindStringSubmatch(address)
	if parts == nil {
		return nil, errBadURL
	}
	var nodes []node
	for host := range strings.SplitSeq(parts[2], ",") {
		own := parts[1] + strings.TrimSpace(host) + parts[3]
		uri, err := amqp.ParseURI(own)
		if err != nil || hasStrayAt(own) {
			return nil, errBadURL
		}
		nodes = append(nodes, node{url: own, server: net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port))})
	}
	return nodes, nil
}

// hasStrayAt reports whether part of the password would be read as the host.
func hasStrayAt(address string) bool {
	parsed, err := url.Parse(address)
	return err != nil || parsed.User == nil && strings.Contains(address, "@")
}

// dialAny tries the nodes in a random order, which spreads the processes over them. It gives the first that answers.
func dialAny(ctx context.Context, nodes []node, name string) (conn *amqp.Connection, answered node, err error) {
	for _, i := range rand.Perm(len(nodes)) {
		conn, err = nodes[i].dial(ctx, name)
		if err == nil || isBadLogin(err) {
			return conn, nodes[i], err
		}
	}
	return nil, node{}, err
}

func (n node) dial(ctx context.Context, name string) (*amqp.Connection, error) {
	properties := amqp.NewConnectionProperties()
	properties.SetClientConnectionName(name)
	handshake, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	// The library's handshake takes no context, so the socket is closed if the context ends before the handshake does.
	cancelClosing := func() bool { return false }
	defer func() { cancelClosing() }()
	dialSocket := func(network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(handshake, network, address)
		if err == nil {
			cancelClosing = context.AfterFunc(handshake, func() { _ = socket.Close() })
		}
		return socket, err
	}
	return amqp.DialConfig(n.url, amqp.Config{Properties: properties, Dial: dialSocket})
}
