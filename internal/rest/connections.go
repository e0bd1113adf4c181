package rest

// The routes of Connections. Only ExportConnections gives secrets unmasked. BulkConnections takes entities of the type
// Connection.
var (
	ListConnections   = get[ConnectionList](AirflowRoot + "/connections")
	CreateConnection  = create[Connection, Connection](AirflowRoot + "/connections")
	BulkConnections   = patch[BulkRequest, BulkResult](AirflowRoot + "/connections")
	GetConnection     = get[Connection](AirflowRoot + "/connections/{name}")
	PatchConnection   = patch[Connection, Connection](AirflowRoot + "/connections/{name}")
	DeleteConnection  = remove(AirflowRoot + "/connections/{name}")
	ExportConnections = get[ConnectionList](MedusaRoot + "/export/connections")
)

// ConnectionFields are spelt alike in the API and in what is stored.
type ConnectionFields struct {
	Type        string  `json:"conn_type"`
	Description *string `json:"description"`
	Host        *string `json:"host"`
	Login       *string `json:"login"`
	Password    *string `json:"password"`
	Schema      *string `json:"schema"`
	Port        *int    `json:"port"`
}

// Connection is the address of a service with its credentials.
type Connection struct {
	ID string `json:"connection_id"`
	ConnectionFields
	// Extra is the text of a JSON object.
	Extra *string `json:"extra"`
}

// ConnectionList is a page of Connections.
type ConnectionList struct {
	Connections []Connection `json:"connections"`
	Total       int          `json:"total_entries"`
}
