// Package auth says who is asking. A login gives a signed token, which a program sends as a bearer token
// and a browser keeps in a cookie. Every replica derives the same signing key, so none holds a session.
package auth

import (
	"context"
	"crypto/sha256"
	"errors"
	"math"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

const (
	// TokenLife is how long a login lasts.
	TokenLife = 24 * time.Hour
	// MaxLoginBytes limits the body of a login.
	MaxLoginBytes = 16 << 10
)

// The refusals, which are both 401.
var (
	ErrWrongLogin = edge.Errorf(http.StatusUnauthorized, "the user name or the password is wrong")
	ErrAnonymous  = edge.Errorf(http.StatusUnauthorized, "the token is missing, wrong or expired; get one from POST /auth/token")
)

// Authenticator checks logins and tokens.
type Authenticator struct {
	store      *store.Store
	key        *secret.Key
	signingKey []byte
	// The wider limit by address keeps one person's mistakes from locking out all who share a proxy.
	byAccount, byAddress *throttle
}

// New makes an Authenticator.
func New(s *store.Store, key *secret.Key) *Authenticator {
	return &Authenticator{
		store: s, key: key, signingKey: key.Derive("login " + s.Installation()),
		byAccount: newThrottle(10, 10*time.Second), byAddress: newThrottle(100, time.Second),
	}
}

type claims struct {
	jwt.RegisteredClaims
	// Stamp ties the token to the password, so that changing it ends every login.
	Stamp string `json:"stamp"`
}

const stampPurpose = "password stamp"

// Login gives a token for a name and its password. It sets Retry-After when there were too many wrong ones.
func (a *Authenticator) Login(w http.ResponseWriter, r *http.Request, name, password string) (string, error) {
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	nameSum := sha256.Sum256([]byte(name))
	account, now := address+string(nameSum[:]), time.Now()
	wait := a.byAccount.take(account, now)
	if wait == 0 {
		if wait = a.byAddress.take(address, now); wait > 0 {
			a.byAccount.refund(account)
		}
	}
	if wait > 0 {
		seconds := strconv.Itoa(int(math.Ceil(wait.Seconds())))
		w.Header().Set("Retry-After", seconds)
		return "", edge.Errorf(http.StatusTooManyRequests, "too many wrong logins; try again in %s s", seconds)
	}
	user, err := a.verify(r.Context(), name, password)
	if !errors.Is(err, ErrWrongLogin) {
		a.byAccount.refund(account)
		a.byAddress.refund(address)
	}
	if err != nil {
		return "", err
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims{
		jwt.RegisteredClaims{Subject: user.Name, ExpiresAt: jwt.NewNumericDate(now.Add(TokenLife))},
		a.key.Sign(stampPurpose, user.PasswordHash),
	}).SignedString(a.signingKey)
}

func (a *Authenticator) verify(ctx context.Context, name, password string) (*store.User, error) {
	user, err := a.store.User(ctx, name)
	if errors.Is(err, flow.ErrNotFound) {
		user = &store.User{}
		user.PasswordHash, err = decoyHash()
	}
	if err != nil {
		return nil, err
	}
	if !PasswordMatches(user.PasswordHash, password) {
		return nil, ErrWrongLogin
	}
	return user, nil
}

// Identify gives the user whose token or cookie a request holds, or ErrAnonymous.
func (a *Authenticator) Identify(r *http.Request) (*store.User, error) {
	token := edge.BearerToken(r)
	if cookie, err := r.Cookie(a.cookieName()); err == nil && token == "" {
		token = cookie.Value
	}
	var held claims
	_, err := jwt.ParseWithClaims(token, &held, func(*jwt.Token) (any, error) { return a.signingKey, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired())
	if err != nil {
		return nil, ErrAnonymous
	}
	user, err := a.store.User(r.Context(), held.Subject)
	if errors.Is(err, flow.ErrNotFound) || (err == nil && !a.key.Verify(stampPurpose, user.PasswordHash, held.Stamp)) {
		return nil, ErrAnonymous
	}
	return user, err
}

// cookieName differs by installation, because browsers share cookies among all the ports of a host.
func (a *Authenticator) cookieName() string { return "medusa_" + a.store.Installation() }

// SetSession keeps a token in the browser. An empty one logs out.
func (a *Authenticator) SetSession(w http.ResponseWriter, r *http.Request, token string) {
	cookie := &http.Cookie{
		Name: a.cookieName(), Value: token, Path: "/", MaxAge: int(TokenLife.Seconds()), HttpOnly: true,
		SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	}
	if token == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}
