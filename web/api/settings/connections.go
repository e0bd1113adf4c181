package settings

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"regexp"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/jsontext"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/auditdb"
	"github.com/medusa-scheduler/medusa/internal/store/valuedb"
	"github.com/medusa-scheduler/medusa/web/api/bulk"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

// Connections serves the routes of Connections.
type Connections struct {
	Audit  *auditdb.Store
	Values *valuedb.Store
	Logger *slog.Logger
}

// Routes lists the routes of Connections.
func (h *Connections) Routes() []route.Route {
	several := bulk.Collection[rest.Connection]{
		Key: "connection_id", CallFor: bulk.ByName, Logger: h.Logger,
		Get: bulk.Without(h.get), Create: bulk.With(h.create), Update: bulk.With(h.patch), Delete: bulk.Without(h.delete),
	}
	return []route.Route{
		route.New(rest.ListConnections, route.SiteOperator, h.list),
		route.WithBody(rest.CreateConnection, route.SiteAdmin, h.create),
		route.WithBody(rest.BulkConnections, route.SiteAdmin, several.Handle),
		route.New(rest.GetConnection, route.SiteOperator, h.get),
		route.WithBody(rest.PatchConnection, route.SiteAdmin, h.patch),
		route.New(rest.DeleteConnection, route.SiteAdmin, h.delete),
		route.New(rest.ExportConnections, route.SiteAdmin, h.export).AuditedAs("export_connections"),
	}
}

// storedConnection is the JSON that AIRFLOW_CONN_* may hold. Its extra is an object, or the text of one.
type storedConnection struct {
	rest.ConnectionFields
	Extra json.RawMessage `json:"extra,omitempty"`
}

func parseConnection(id, text string) (rest.Connection, error) {
	var stored storedConnection
	if json.Unmarshal([]byte(text), &stored) != nil {
		// The decoder's own error is left out, because it may quote a secret.
		return rest.Connection{}, fmt.Errorf("the stored Connection %q is not a JSON object of Airflow's fields", id)
	}
	connection := rest.Connection{ID: id, ConnectionFields: stored.ConnectionFields}
	if len(stored.Extra) > 0 && string(stored.Extra) != "null" {
		connection.Extra = new(wire.Text(stored.Extra))
	}
	return connection, nil
}

// textFields gives the fields of a Connection that may hold a secret, by their names.
func textFields(connection *rest.Connection) map[string]**string {
	return map[string]**string{
		"password": &connection.Password, "extra": &connection.Extra, "host": &connection.Host, "login": &connection.Login,
		"schema": &connection.Schema, "description": &connection.Description,
	}
}

func maskedConnection(ctx context.Context, connection *rest.Connection) rest.Connection {
	masked := *connection
	for name, field := range textFields(&masked) {
		if *field != nil {
			*field = new(masking.Of(ctx).Shown(name, **field))
		}
	}
	return masked
}

var connectionIDPattern = regexp.MustCompile(`^[\pL\pN_.-]+$`)

func checkConnection(connection *rest.Connection) error {
	extra := cmp.Or(wire.ValueOr(connection.Extra, ""), "{}")
	_, extraIsObject := jsontext.Parse(extra).(map[string]any)
	port := wire.ValueOr(connection.Port, 0)
	switch {
	case !connectionIDPattern.MatchString(connection.ID):
		return edge.BadField("body", "connection_id", "is required, and may hold only letters, digits, dashes, dots and underscores")
	case connection.Type == "":
		return route.Missing("conn_type")
	case port < 0 || port > math.MaxUint16:
		return edge.BadField("body", "port", "must be from 0 to %d, not %d", math.MaxUint16, port)
	case !extraIsObject:
		return edge.BadField("body", "extra", "must be the text of a JSON object")
	}
	return nil
}

func connectionID(connection rest.Connection) string { return connection.ID }

var connectionOrders = route.Orders[rest.Connection]{
	"id":            route.By(connectionID),
	"conn_id":       route.By(connectionID),
	"connection_id": route.By(connectionID),
	"conn_type":     route.By(func(c rest.Connection) string { return c.Type }),
	"description":   route.By(func(c rest.Connection) string { return wire.ValueOr(c.Description, "") }),
	"host":          route.By(func(c rest.Connection) string { return wire.ValueOr(c.Host, "") }),
	"port":          route.By(func(c rest.Connection) int { return wire.ValueOr(c.Port, 0) }),
}

// all gives every Connection unmasked.
func (h *Connections) all(c *route.Call) ([]rest.Connection, error) {
	stored, err := h.Values.Connections(c.Ctx)
	if err := c.FaultOr(err); err != nil {
		return nil, err
	}
	connections := make([]rest.Connection, len(stored))
	for i, setting := range stored {
		connections[i], err = parseConnection(setting.Name, setting.Value)
		if err != nil {
			return nil, err
		}
	}
	return connections, nil
}

// named gives one Connection unmasked.
func (h *Connections) named(c *route.Call, id string) (rest.Connection, error) {
	text, found, err := h.Values.Connection(c.Ctx, id)
	if err != nil {
		return rest.Connection{}, err
	}
	if !found {
		return rest.Connection{}, flow.NotFoundf("there is no Connection %q", id)
	}
	return parseConnection(id, text)
}

func (h *Connections) list(c *route.Call) (rest.ConnectionList, error) {
	pattern := c.Pattern("connection_id_pattern")
	page := c.Page()
	connections, err := h.all(c)
	if err != nil {
		return rest.ConnectionList{}, err
	}
	connections = route.Matching(connections, pattern, connectionID)
	shown, err := connectionOrders.Page(connections, page)
	return rest.ConnectionList{Connections: wire.ListIn(c.Ctx, shown, maskedConnection), Total: len(connections)}, err
}

func (h *Connections) export(c *route.Call) (rest.ConnectionList, error) {
	connections, err := h.all(c)
	if err != nil {
		return rest.ConnectionList{}, err
	}
	if err := h.Audit.Record(c.Ctx); err != nil {
		return rest.ConnectionList{}, err
	}
	return rest.ConnectionList{Connections: connections, Total: len(connections)}, nil
}

func (h *Connections) get(c *route.Call) (rest.Connection, error) {
	connection, err := h.named(c, c.Path("name"))
	return maskedConnection(c.Ctx, &connection), err
}

func (h *Connections) create(c *route.Call, body route.Body[rest.Connection]) (rest.Connection, error) {
	connection, err := body.Read()
	if err != nil {
		return rest.Connection{}, err
	}
	_, err = h.named(c, connection.ID)
	if err := mayCreate(c, err, flow.Conflictf("there is already a Connection %q; PATCH changes it", connection.ID)); err != nil {
		return rest.Connection{}, err
	}
	return h.put(c, &connection)
}

func (h *Connections) patch(c *route.Call, body route.Body[rest.Connection]) (rest.Connection, error) {
	id := c.Path("name")
	connection, err := h.named(c, id)
	if err != nil {
		return rest.Connection{}, err
	}
	stored := map[string]string{}
	for name, field := range textFields(&connection) {
		stored[name] = wire.ValueOr(*field, "")
	}
	if err := body.Patch(&connection); err != nil {
		return rest.Connection{}, err
	}
	if err := checkSameName("connection_id", connection.ID, id); err != nil {
		return rest.Connection{}, err
	}
	for name, field := range textFields(&connection) {
		if *field == nil {
			continue
		}
		**field, err = masking.Of(c.Ctx).Restore(name, **field, stored[name])
		if err != nil {
			return rest.Connection{}, err
		}
	}
	return h.put(c, &connection)
}

func (h *Connections) put(c *route.Call, connection *rest.Connection) (rest.Connection, error) {
	if err := checkConnection(connection); err != nil {
		return rest.Connection{}, err
	}
	extra := json.RawMessage(wire.ValueOr(connection.Extra, ""))
	text, err := json.Marshal(storedConnection{ConnectionFields: connection.ConnectionFields, Extra: extra})
	if err != nil {
		return rest.Connection{}, err
	}
	err = h.Values.SetConnection(c.Ctx, connection.ID, string(text))
	return maskedConnection(c.Ctx, connection), err
}

func (h *Connections) delete(c *route.Call) (rest.None, error) {
	return rest.None{}, h.Values.DeleteConnection(c.Ctx, c.Path("name"))
}
