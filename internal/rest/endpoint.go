package rest

import (
	"net/http"
)

// The roots of Airflow 3's routes and of Medusa's own.
const (
	AirflowRoot = "/api/v2"
	MedusaRoot  = "/api/medusa/v1"
)

// The paths that several subjects build on, below either root.
const (
	DAGPath      = "/dags/{dag}"
	RunPath      = DAGPath + "/dagRuns/{run}"
	InstancePath = RunPath + "/taskInstances/{task}"
)

// Every stands in a path or a pattern for all DAGs, all runs or all tasks.
const Every = "~"

// NoteHeader carries percent-encoded text that the audit stores with a change.
const NoteHeader = "Medusa-Note"

// MaxPageSize is the most items that one page of a list has.
const MaxPageSize = 100

// Endpoint is a route together with the types of its two bodies.
type Endpoint[Request, Response any] struct {
	Method string
	// Path is a pattern of net/http, with a wildcard for each name that the caller fills in.
	Path string
	// Status is that of a success.
	Status int
}

// Pattern gives the route as http.ServeMux spells it.
func (e Endpoint[Request, Response]) Pattern() string { return e.Method + " " + e.Path }

// None is the type of a request or a response that has no body.
type None struct{}

// Stream is the type of a response that is not JSON, and is sent as it is produced.
type Stream struct{}

func get[Response any](path string) Endpoint[None, Response] {
	return Endpoint[None, Response]{Method: http.MethodGet, Path: path, Status: http.StatusOK}
}

func post[Request, Response any](path string) Endpoint[Request, Response] {
	return Endpoint[Request, Response]{Method: http.MethodPost, Path: path, Status: http.StatusOK}
}

func put[Request, Response any](path string) Endpoint[Request, Response] {
	return Endpoint[Request, Response]{Method: http.MethodPut, Path: path, Status: http.StatusOK}
}

func patch[Request, Response any](path string) Endpoint[Request, Response] {
	return Endpoint[Request, Response]{Method: http.MethodPatch, Path: path, Status: http.StatusOK}
}

// create is a POST that answers 201.
func create[Request, Response any](path string) Endpoint[Request, Response] {
	return post[Request, Response](path).withStatus(http.StatusCreated)
}

// remove is a DELETE that answers 204.
func remove(path string) Endpoint[None, None] {
	return Endpoint[None, None]{Method: http.MethodDelete, Path: path, Status: http.StatusNoContent}
}

func (e Endpoint[Request, Response]) withStatus(status int) Endpoint[Request, Response] {
	e.Status = status
	return e
}
