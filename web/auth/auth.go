// Package auth says who is asking. A login gives a signed token, which a program sends as a bearer token
// and a browser keeps in a cookie. Every replica derives the same signing key, so none stores a session.
package auth

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/accountdb"
	"github.com/medusa-scheduler/medusa/internal/store/callers"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// MaxLoginBytes limits the body of a login.
const MaxLoginBytes = 16 << 10

// The refusals, which are both 401.
var (
	ErrWrongLogin = edge.Errorf(http.StatusUnauthorized, "the user name or the password is wrong")
	ErrAnonymous  = edge.Errorf(http.StatusUnauthorized, "the token is missing, wrong, revoked or expired; get one from POST /auth/token")
)

// Options say how people reach the web.
type Options struct {
	// BaseURL is its address as a browser has it, with any path prefix and no final slash. It may be empty.
	BaseURL url.URL
	// Proxies are believed when they say in X-Forwarded-For who is asking.
	Proxies []netip.Prefix
	// Provider, if set, lets people log in through OIDC.
	Provider *Provider
}

// Authenticator checks logins and tokens.
type Authenticator struct {
	Options
	store *store.Store
	key   *secret.Key
	// The wider limit by address keeps one person's mistakes from locking out all who share an address.
	byAccount, byAddress *throttle
	// proven has, for each user, a signature of the password that last matched. Basic auth sends the password with
	// every call, and bcrypt would be too slow for that.
	proven sync.Map
}

// New makes an Authenticator.
func New(s *store.Store, key *secret.Key, options Options) *Authenticator {
	return &Authenticator{
		Options: options, store: s, key: key,
		byAccount: newThrottle(10, 10*time.Second), byAddress: newThrottle(100, time.Second),
	}
}

// Caller is who is asking. An API token's grants may be fewer than its user's.
type Caller struct {
	*accountdb.User
	// Token is nil for a login.
	Token *accountdb.Token
}

type callerKey struct{}

// Within gives a context that knows the caller, and that the store limits to the DAGs in which they have a role.
func (c *Caller) Within(ctx context.Context, role roles.Role) context.Context {
	return callers.Within(context.WithValue(ctx, callerKey{}, c), c.Grants, role)
}

// CallerOf gives nil where nobody has logged in.
func CallerOf(ctx context.Context) *Caller {
	caller, _ := ctx.Value(callerKey{}).(*Caller)
	return caller
}

// Need refuses a caller who has a role in no DAG or, with sitewide, not in all.
func (c *Caller) Need(role roles.Role, sitewide bool) error {
	purview := c.Grants.Purview(role)
	switch {
	case purview.Empty():
		return flow.Forbiddenf("that needs the role %s; ask an admin for it", role)
	case sitewide && !purview.All:
		return flow.Forbiddenf("that concerns every team, so it needs the role %s with no limit to one; ask an admin for it", role)
	}
	return nil
}

// Identify gives the caller whose token or cookie a request has, or ErrAnonymous. Under /api/v1 it takes basic auth too.
func (a *Authenticator) Identify(w http.ResponseWriter, r *http.Request) (*Caller, error) {
	name, password, basic := r.BasicAuth()
	airflow2 := strings.HasPrefix(r.URL.Path, "/api/v1/")
	if airflow2 && basic {
		user, err := a.checkPassword(w, r, name, password)
		return &Caller{User: user}, err
	}
	token := a.tokenOf(r)
	identify := a.identifyLogin
	if strings.HasPrefix(token, apiTokenPrefix) {
		identify = a.identifyAPIToken
	}
	caller, err := identify(r.Context(), token)
	if errors.Is(err, flow.ErrNotFound) {
		err = ErrAnonymous
	}
	if airflow2 && errors.Is(err, ErrAnonymous) {
		w.Header().Set("WWW-Authenticate", `Basic realm="Medusa"`)
	}
	return caller, err
}

func (a *Authenticator) tokenOf(r *http.Request) string {
	token := edge.BearerToken(r)
	if cookie, err := r.Cookie(a.cookieName()); err == nil && token == "" {
		return cookie.Value
	}
	return token
}
