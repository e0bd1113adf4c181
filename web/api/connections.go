package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

var connectionIDPattern = regexp.MustCompile(`^[\pL\pN_.-]+$`)

// connectionFields are spelt alike in the API and in what is stored.
type connectionFields struct {
	Type        string  `json:"conn_type"`
	Description *string `json:"description"`
	Host        *string `json:"host"`
	Login       *string `json:"login"`
	Password    *string `json:"password"`
	Schema      *string `json:"schema"`
	Port        *int    `json:"port"`
}

type connectionBody struct {
	ID string `json:"connection_id"`
	connectionFields
	Extra *string `json:"extra"`
}

// storedConnection is the JSON that AIRFLOW_CONN_* may hold, whose extra is an object or its text.
type storedConnection struct {
	connectionFields
	Extra json.RawMessage `json:"extra,omitempty"`
}

func parseConnection(id, text string) (connectionBody, error) {
	var stored storedConnection
	if json.Unmarshal([]byte(text), &stored) != nil {
		return connectionBody{}, fmt.Errorf("the stored Connection %q is not a JSON object of Airflow's fields", id) // json's error may quote it
	}
	connection := connectionBody{ID: id, connectionFields: stored.connectionFields}
	if len(stored.Extra) > 0 && string(stored.Extra) != "null" {
		connection.Extra = new(asText(stored.Extra))
	}
	return connection, nil
}

func (b connectionBody) masked() connectionBody {
	if b.Password != nil {
		b.Password = new(mask("password", *b.Password))
	}
	if b.Extra != nil {
		b.Extra = new(mask("extra", *b.Extra))
	}
	return b
}

func (b connectionBody) validate() error {
	_, extraIsObject := parseJSON(cmp.Or(valueOr(b.Extra, ""), "{}")).(map[string]any)
	switch port := valueOr(b.Port, 0); {
	case !connectionIDPattern.MatchString(b.ID):
		return edge.BadField("body", "connection_id", "is required, and may hold only letters, digits, dashes, dots and underscores")
	case b.Type == "":
		return missingField("conn_type")
	case port < 0 || port > math.MaxUint16:
		return edge.BadField("body", "port", "must be from 0 to %d, not %d", math.MaxUint16, port)
	case !extraIsObject:
		return edge.BadField("body", "extra", "must be the text of a JSON object")
	}
	return nil
}

func connectionID(b connectionBody) string { return b.ID }

var connectionOrders = orders[connectionBody]{
	"id": by(connectionID), "conn_id": by(connectionID), "connection_id": by(connectionID),
	"conn_type":   by(func(b connectionBody) string { return b.Type }),
	"description": by(func(b connectionBody) string { return valueOr(b.Description, "") }),
	"host":        by(func(b connectionBody) string { return valueOr(b.Host, "") }),
	"port":        by(func(b connectionBody) int { return valueOr(b.Port, 0) }),
}

func (a *API) connections(c *call) ([]connectionBody, error) {
	stored, err := a.Store.Values.Connections(c.ctx)
	err = cmp.Or(c.fault, err)
	if err != nil {
		return nil, err
	}
	connections := make([]connectionBody, len(stored))
	for i, setting := range stored {
		connections[i], err = parseConnection(setting.Name, setting.Value)
		if err != nil {
			return nil, err
		}
	}
	return connections, nil
}

func (a *API) listConnections(c *call) (any, error) {
	pattern := c.pattern("connection_id_pattern")
	page := c.page()
	connections, err := a.connections(c)
	if err != nil {
		return nil, err
	}
	connections = matching(connections, pattern, connectionID)
	shown, err := connectionOrders.page(connections, page)
	return collection("connections", convert(shown, (*connectionBody).masked), len(connections)), err
}

func (a *API) connection(c *call, id string) (connectionBody, error) {
	text, found, err := a.Store.Values.Connection(c.ctx, id)
	if !found {
		return connectionBody{}, cmp.Or(err, flow.NotFoundf("there is no Connection %q", id))
	}
	return parseConnection(id, text)
}

func (a *API) getConnection(c *call) (any, error) {
	connection, err := a.connection(c, c.r.PathValue("name"))
	return connection.masked(), err
}

func (a *API) createConnection(c *call) (any, error) {
	var body connectionBody
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	_, err := a.connection(c, body.ID)
	err = c.mustBeNew(err, "Connection", body.ID)
	if err != nil {
		return nil, err
	}
	return created{body.masked()}, a.putConnection(c, body)
}

func (a *API) patchConnection(c *call) (any, error) {
	id := c.r.PathValue("name")
	connection, err := a.connection(c, id)
	if err != nil {
		return nil, err
	}
	password := valueOr(connection.Password, "")
	extra := valueOr(connection.Extra, "")
	if err := c.decodePatch(&connection); err != nil {
		return nil, err
	}
	if err := sameName("connection_id", connection.ID, id); err != nil {
		return nil, err
	}
	if valueOr(connection.Password, "") == flow.Hidden {
		connection.Password = &password
	}
	if connection.Extra != nil {
		connection.Extra = new(unmask("extra", *connection.Extra, extra))
	}
	return connection.masked(), a.putConnection(c, connection)
}

func (a *API) putConnection(c *call, body connectionBody) error {
	if err := body.validate(); err != nil {
		return err
	}
	text, err := json.Marshal(storedConnection{body.connectionFields, json.RawMessage(valueOr(body.Extra, ""))})
	if err != nil {
		return err
	}
	return a.Store.Values.SetConnection(c.ctx, body.ID, string(text))
}

func (a *API) deleteConnection(c *call) (any, error) {
	return noContent{}, a.Store.Values.DeleteConnection(c.ctx, c.r.PathValue("name"))
}
