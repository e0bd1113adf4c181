// Package api serves Airflow 3's REST API under /api/v2, a part of Airflow 2's under /api/v1, and what Airflow has no
// words for under /api/medusa/v1.
//
// # Layout
//
// Package rest declares each endpoint with the types of its bodies. Each subject has a package below this one, with a
// Handler that holds what the subject needs, and a Routes method that binds endpoints to roles and functions. This
// package lists the subjects, and does for every route what they must not do differently. Four packages serve them all:
//
//	route   the Call with its parameters and body, and the Route with its Access
//	lookup  finds the run or the task instance that a path names
//	wire    turns values into their forms in JSON
//	bulk    makes Airflow's bulk routes out of the handlers for one item
//
// # The way of a request
//
//  1. The caller is identified, and is refused if they have the route's role nowhere.
//  2. The call's context is limited to the DAGs in which the caller has that role. The store enforces the limit, so a
//     handler cannot forget it, and a DAG that the caller may not see looks like one that does not exist.
//  3. The context is marked for the audit. The store records each change in the transaction that makes it.
//  4. The handler returns a value or an error. It writes to the response only if it streams.
//  5. After a change, the scheduler is woken and the open pages are told.
//
// # Failures
//
// A Call's readers keep the first bad parameter as its fault and give a default, so a handler reads all that it needs
// and checks once. A refusal becomes a status in package edge. Any other error is logged and answered with a 500 that
// says nothing of it, since its text may quote a query. A stream that fails after it has begun breaks the connection,
// so that the client cannot take a part for the whole.
//
// # What the tests hold
//
// openapi.yaml describes exactly the routes under /api/medusa/v1, with the fields of their Go types. Every route has a
// line in web/testdata/access.txt, which says who may call it.
package api
