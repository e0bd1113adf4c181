package flow

import (
	"errors"

	"github.com/medusa-scheduler/medusa/internal/i18n"
)

// The kinds of error that an edge translates into an HTTP status or an exit status.
var (
	ErrInvalid   = errors.New("invalid")
	ErrNotFound  = errors.New("not found")
	ErrConflict  = errors.New("conflict")
	ErrForbidden = errors.New("forbidden")
)

// kindError carries a kind without adding the kind's name to the message.
type kindError struct {
	i18n.Refusal
	kind error
}

func (e *kindError) Unwrap() error { return e.kind }

// Invalidf makes an ErrInvalid with its own message.
func Invalidf(format string, args ...any) error {
	return &kindError{i18n.Refusef(format, args...), ErrInvalid}
}

// NotFoundf makes an ErrNotFound with its own message.
func NotFoundf(format string, args ...any) error {
	return &kindError{i18n.Refusef(format, args...), ErrNotFound}
}

// Conflictf makes an ErrConflict with its own message.
func Conflictf(format string, args ...any) error {
	return &kindError{i18n.Refusef(format, args...), ErrConflict}
}

// Forbiddenf makes an ErrForbidden with its own message.
func Forbiddenf(format string, args ...any) error {
	return &kindError{i18n.Refusef(format, args...), ErrForbidden}
}
