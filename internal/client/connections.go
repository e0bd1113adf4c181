package client

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/rest"
)

// Connections reads and changes Connections.
type Connections struct{ client *Client }

// Connections gives the routes of Connections.
func (c *Client) Connections() Connections { return Connections{c} }

// List gives every Connection, with its secrets masked.
func (c Connections) List(ctx context.Context) (rest.ConnectionList, error) {
	return c.Search(ctx, "", 0)
}

// Search is like List for the Connections whose ids match a pattern, up to limit unless that is 0.
func (c Connections) Search(ctx context.Context, pattern string, limit int) (rest.ConnectionList, error) {
	parts := func(page *rest.ConnectionList) (*[]rest.Connection, int) { return &page.Connections, page.Total }
	return list(ctx, c.client, rest.ListConnections, at().with("connection_id_pattern", pattern), limit, parts)
}

// Export gives every Connection as it is stored.
func (c Connections) Export(ctx context.Context) (rest.ConnectionList, error) {
	return ask(ctx, c.client, rest.ExportConnections, at())
}

// Get gives one Connection, with its secrets masked.
func (c Connections) Get(ctx context.Context, id string) (rest.Connection, error) {
	return ask(ctx, c.client, rest.GetConnection, at(id))
}

// Create adds a Connection that does not exist yet.
func (c Connections) Create(ctx context.Context, connection rest.Connection) (rest.Connection, error) {
	return send(ctx, c.client, rest.CreateConnection, at(), connection)
}

// Patch changes the fields that are named, or every field if none is. A field that is nil is cleared.
func (c Connections) Patch(ctx context.Context, connection rest.Connection, fields ...string) (rest.Connection, error) {
	return send(ctx, c.client, rest.PatchConnection, at(connection.ID).with("update_mask", fields...), connection)
}

// Delete removes a Connection.
func (c Connections) Delete(ctx context.Context, id string) error {
	return do(ctx, c.client, rest.DeleteConnection, at(id))
}
