// Package masking hides secrets in what the API and the UI show to one caller.
package masking

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/mask"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/store/auditdb"
	"github.com/medusa-scheduler/medusa/internal/store/secretdb"
	"github.com/medusa-scheduler/medusa/internal/store/valuedb"
	"github.com/medusa-scheduler/medusa/web/auth"
)

// Screen stands between stored values and the caller of one request.
type Screen struct {
	// Masker has the site's secrets.
	*mask.Masker
	secrets *secretdb.Store
	caller  *auth.Caller
}

type contextKey struct{}

// Attach gives a caller's context a Screen.
func Attach(ctx context.Context, secrets *secretdb.Store) (context.Context, error) {
	site, err := secrets.Site(ctx)
	if err != nil {
		return ctx, err
	}
	return context.WithValue(ctx, contextKey{}, &Screen{Masker: site, secrets: secrets, caller: auth.CallerOf(ctx)}), nil
}

// Of gives the Screen of a request that needs a login.
func Of(ctx context.Context) *Screen { return ctx.Value(contextKey{}).(*Screen) }

func (s *Screen) callerIsSite(role roles.Role) bool { return s.caller.Need(role, true) == nil }

// Stored gives a conf or an asset event's extra with every secret hidden.
func (s *Screen) Stored(stored string) json.RawMessage {
	value := s.secrets.Reveal(json.RawMessage(stored))
	return json.RawMessage(s.With(value.Secrets()...).ShownData(string(value.JSON)))
}

// Conf gives a conf as the API shows it.
func (s *Screen) Conf(stored string) json.RawMessage {
	return s.forPrograms("", s.secrets.Reveal(json.RawMessage(stored)))
}

// XCom gives an XCom's value as plain JSON, as the API shows it.
func (s *Screen) XCom(xcom flow.XCom) json.RawMessage {
	value := s.secrets.Reveal(xcom.Value)
	value.JSON = python.PlainXCom(value.JSON)
	return s.forPrograms(xcom.Key, value)
}

// forPrograms lets an admin of the site read what is a secret only by its name, since a program may need such a result.
// Even an admin gets the secrets of Variables and Connections only from an export, which is audited.
func (s *Screen) forPrograms(name string, value secretdb.Value) json.RawMessage {
	if s.callerIsSite(roles.Admin) {
		return s.With(value.Known...).Values(value.JSON)
	}
	return s.With(value.Secrets()...).JSON(name, value.JSON)
}

// Variable gives a Variable's value.
func (s *Screen) Variable(variable *valuedb.Setting) string {
	return s.With(variable.Secrets...).Shown(variable.Name, variable.Value)
}

// Note gives a person's note as it may be stored.
func (s *Screen) Note(note string) string { return s.Shown("", note) }

// Command gives a part of what an attempt ran.
func (s *Screen) Command(spec *flow.Spec, text string) string {
	return s.With(spec.Secrets...).Shown("", text)
}

// ContainsSecret reports whether a Param was made from a secret.
func (s *Screen) ContainsSecret(version *flow.Version, param flow.Param) bool {
	return s.With(slices.Concat(version.Secrets, param.Passwords(param.Default))...).Holds(string(param.Default) + string(param.Schema))
}

var (
	requestOfViewers   = regexp.MustCompile(`^\w+ /api(/medusa)?/v\d/(assets|backfills|dags|deploys|instances|pools)\b`)
	requestOfOperators = regexp.MustCompile(`^\w+ /api/v\d/(connections|variables)\b`)
)

// Entries hides, in place, what audit entries tell beyond the caller's roles. Who did what, and when, stays.
func (s *Screen) Entries(entries []auditdb.Entry) {
	for i := range entries {
		entry := &entries[i]
		if !s.mayRead(entry) {
			entry.Request = ""
			entry.Detail = ""
			entry.Note = ""
		}
		// A value may have become a secret since the entry was written.
		entry.Detail = string(s.JSON("", json.RawMessage(entry.Detail)))
		entry.Note = s.Note(entry.Note)
	}
}

// mayRead leaves an entry of any other kind to admins, so that a new route is closed until it is listed.
func (s *Screen) mayRead(entry *auditdb.Entry) bool {
	switch {
	case entry.DAGID != 0, requestOfViewers.MatchString(entry.Request):
		return true
	case requestOfOperators.MatchString(entry.Request):
		return s.callerIsSite(roles.Operator)
	default:
		isOwn := entry.UserName == s.caller.Name && (strings.HasSuffix(entry.Action, "_token") || entry.Action == "change_password")
		return isOwn || s.callerIsSite(roles.Admin)
	}
}
