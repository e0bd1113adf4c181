package edge

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/i18n"
)

// bodyTimeout keeps a client that stops sending from holding a connection.
const bodyTimeout = time.Minute

// WriteJSON sends a value. It fails only before anything is sent.
func WriteJSON(w http.ResponseWriter, status int, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.WriteHeader(status)
	_, _ = w.Write(text) // A write fails only if the client has gone.
	return nil
}

// ReadBody gives a request's body, of limit bytes at most.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	tooLarge := Errorf(http.StatusRequestEntityTooLarge, "the body may have %d bytes at most", limit)
	if r.ContentLength > limit {
		return nil, tooLarge
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout)) // This fails only on a connection that is closed.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge
	}
	if err != nil {
		return nil, Errorf(http.StatusBadRequest, "the body could not be read: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return body, nil
}

// Decode reads a JSON object into a struct, and names the field that is unknown or of the wrong type.
func Decode(body []byte, into any) error {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if !bytes.HasPrefix(body, []byte("{")) || !json.Valid(body) {
		return badBody(i18n.Refusef("the body must be one JSON object").Text())
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		return nil
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// Bodies are flat, so all but the last part of the path are the names of embedded structs.
		field := mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:]
		return wrongType(field, mismatch)
	}
	if field, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return BadField("body", strings.Trim(field, `"`), "is not a field of this request")
	}
	return badBody(i18n.FromError(err))
}

func badBody(message i18n.Text) error {
	return &Error{Status: http.StatusUnprocessableEntity, Message: message, Location: []string{"body"}}
}

func wrongType(field string, mismatch *json.UnmarshalTypeError) error {
	switch mismatch.Type.Kind() {
	case reflect.Bool:
		return BadField("body", field, "must be true or false, and is a JSON %s", mismatch.Value)
	case reflect.String:
		return BadField("body", field, "must be a string, and is a JSON %s", mismatch.Value)
	case reflect.Int, reflect.Int64:
		return BadField("body", field, "must be a whole number, and is a JSON %s", mismatch.Value)
	case reflect.Slice:
		return BadField("body", field, "must be a list, and is a JSON %s", mismatch.Value)
	default:
		return BadField("body", field, "must be an object, and is a JSON %s", mismatch.Value)
	}
}

// BearerToken gives the token of the Authorization header, or "".
func BearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
