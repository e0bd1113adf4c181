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
	_, _ = w.Write(text) // nobody is left to tell
	return nil
}

// ReadBody gives a request's body, of limit bytes at most.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	tooLarge := Errorf(http.StatusRequestEntityTooLarge, "the body may have %d bytes at most", limit)
	if r.ContentLength > limit {
		return nil, tooLarge
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout)) // it fails only on a connection that is closed
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge
	} else if err != nil {
		return nil, Errorf(http.StatusBadRequest, "the body could not be read: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return body, nil
}

// Decode reads a JSON object into a struct, and names the field that is unknown or of the wrong type.
func Decode(body []byte, into any) error {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if !bytes.HasPrefix(body, []byte("{")) || !json.Valid(body) {
		return &Error{http.StatusUnprocessableEntity, i18n.Refusef("the body must be one JSON object").Text(), []string{"body"}}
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
		return BadField("body", field, "must be %s, and is a JSON %s", describe(mismatch.Type), mismatch.Value)
	}
	if field, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return BadField("body", strings.Trim(field, `"`), "is not a field of this request")
	}
	return &Error{http.StatusUnprocessableEntity, i18n.FromError(err), []string{"body"}}
}

func describe(wanted reflect.Type) string {
	switch wanted.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "a string"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Slice:
		return "a list"
	default:
		return "an object"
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
