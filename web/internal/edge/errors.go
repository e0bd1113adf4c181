// Package edge is where Medusa's errors and values become HTTP.
package edge

import (
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/logdb"
)

// Error is a refusal with a status of its own.
type Error struct {
	Status  int
	Message i18n.Text
	// Location names a field at fault, such as {"query", "limit"}.
	Location []string
	// problem is what BadField said of the field.
	problem i18n.Refusal
}

func (e *Error) Error() string { return e.Message.String() }

// Text gives the refusal in every language.
func (e *Error) Text() i18n.Text { return e.Message }

// Errorf makes an Error.
func Errorf(status int, format string, args ...any) error {
	return &Error{Status: status, Message: i18n.Refusef(format, args...).Text()}
}

// BadField refuses one field of a request. place is "query", "path" or "body".
func BadField(place, field, format string, args ...any) error {
	return fieldError(place, field, i18n.Refusef(format, args...))
}

func fieldError(place, field string, problem i18n.Refusal) *Error {
	message := i18n.Refusef("%s %s", field, problem).Text()
	return &Error{Status: http.StatusUnprocessableEntity, Message: message, Location: []string{place, field}, problem: problem}
}

// Renamed gives an error from BadField as that of another field, from which the first field's value was taken.
func (e *Error) Renamed(place, field string) *Error { return fieldError(place, field, e.problem) }

// Refusal gives what the client is told of an error. A fault of our own goes to the log instead, as its
// text may quote a query.
func Refusal(logger *slog.Logger, r *http.Request, err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	switch {
	case errors.Is(err, flow.ErrInvalid):
		return &Error{Status: http.StatusBadRequest, Message: i18n.FromError(err)}
	case errors.Is(err, flow.ErrNotFound):
		return &Error{Status: http.StatusNotFound, Message: i18n.FromError(err)}
	case errors.Is(err, flow.ErrForbidden):
		return &Error{Status: http.StatusForbidden, Message: i18n.FromError(err)}
	case errors.Is(err, logdb.ErrBucketUnavailable):
		return &Error{Status: http.StatusServiceUnavailable, Message: i18n.FromError(err)}
	case errors.Is(err, flow.ErrConflict):
		return &Error{Status: http.StatusConflict, Message: i18n.FromError(err)}
	}
	LogFault(logger, r, err)
	if dialect.ReadOnly(err) {
		message := i18n.Refusef("the database is read-only, so nothing was changed; try again once it takes writes")
		return &Error{Status: http.StatusServiceUnavailable, Message: message.Text()}
	}
	if dialect.DiskFull(err) {
		message := i18n.Refusef("the database's disk is full, so nothing was changed; make room, and try again")
		return &Error{Status: http.StatusInsufficientStorage, Message: message.Text()}
	}
	message := i18n.Refusef("Medusa could not answer; the log of its web process says why")
	return &Error{Status: http.StatusInternalServerError, Message: message.Text()}
}

// LogFault records a failure, unless it is only that the client has gone.
func LogFault(logger *slog.Logger, r *http.Request, err error) {
	if r.Context().Err() == nil {
		logger.Error("a request failed", "method", r.Method, "path", r.URL.Path, "error", err)
	}
}

// Abort breaks off a response that has begun, so that the client cannot take a part for the whole.
func Abort(logger *slog.Logger, r *http.Request, err error) {
	LogFault(logger, r, err)
	panic(http.ErrAbortHandler)
}

// languageAsked is English unless the UI's scripts ask for Chinese. Accept-Language does not count, because a program
// that compares messages may send that header without meaning to.
func languageAsked(r *http.Request) i18n.Language {
	if strings.HasPrefix(r.Header.Get("Medusa-Language"), "zh") {
		return i18n.Chinese
	}
	return i18n.English
}

// WriteError answers with {"detail": ...}. As in Airflow, the detail of a bad field is a list.
func WriteError(w http.ResponseWriter, r *http.Request, refusal *Error) {
	if refusal.Status == http.StatusUnauthorized && w.Header().Get("WWW-Authenticate") == "" {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	message := refusal.Message.In(languageAsked(r))
	var body any = rest.Refusal{Detail: message}
	if refusal.Location != nil {
		body = rest.FieldRefusal{Detail: []rest.FieldError{{Location: refusal.Location, Message: message, Type: "value_error"}}}
	}
	_ = WriteJSON(w, refusal.Status, body) // Strings always marshal.
}
