// Package rest declares the routes of the REST API with the bodies of their requests and responses. The server
// (web/api) and the client (internal/client) both use these declarations, so the compiler keeps the two in step.
//
// Each subject has a file, which opens with its endpoints. The types follow three conventions:
//
//   - In a response, a pointer is a field that may be null. A list is never null unless it has the tag nullable:"true".
//   - In a request, a field with omitzero may be left out, and the server then uses its default. Such a field is a
//     pointer if its default is not the zero value.
//   - A time in a request is a string, so that the server can name the field when it cannot read the time.
//
// The package holds no logic of the server, and imports neither the store nor the web.
package rest
