package auth

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/medusa-scheduler/medusa/internal/store/accountdb"
)

// TokenLife is how long a login lasts.
const TokenLife = 24 * time.Hour

type claims struct {
	jwt.RegisteredClaims
	// Stamp ties the token to the password, so that changing it ends every login.
	Stamp string `json:"stamp"`
}

const loginPurpose, stampPurpose = "login", "password stamp"

// stamped holds the id, so that a new user of the same name does not inherit a login.
func stamped(user *accountdb.User) string { return fmt.Sprint(user.ID, " ", user.PasswordHash) }

func (a *Authenticator) sign(purpose string, held jwt.Claims) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodHS256, held).SignedString(a.key.Derive(purpose + " " + a.store.Installation()))
}

func (a *Authenticator) read(purpose, token string, held jwt.Claims) error {
	_, err := jwt.ParseWithClaims(token, held, func(*jwt.Token) (any, error) { return a.key.Derive(purpose + " " + a.store.Installation()), nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired())
	return err
}

func (a *Authenticator) beginLogin(user *accountdb.User) (string, error) {
	return a.sign(loginPurpose, claims{
		jwt.RegisteredClaims{ID: rand.Text(), Subject: user.Name, ExpiresAt: jwt.NewNumericDate(time.Now().Add(TokenLife))},
		a.key.Sign(stampPurpose, stamped(user)),
	})
}

func (a *Authenticator) identifyLogin(ctx context.Context, token string) (*Caller, error) {
	var held claims
	if a.read(loginPurpose, token, &held) != nil {
		return nil, ErrAnonymous
	}
	user, err := a.store.Accounts.LoggedIn(ctx, held.Subject, held.ID)
	if err != nil {
		return nil, err
	}
	if !a.key.Verify(stampPurpose, stamped(user), held.Stamp) {
		return nil, ErrAnonymous
	}
	return &Caller{User: user}, nil
}

// LogOut ends the request's login on every replica.
func (a *Authenticator) LogOut(w http.ResponseWriter, r *http.Request) error {
	var held claims
	if a.read(loginPurpose, a.tokenOf(r), &held) == nil {
		if err := a.store.Accounts.EndLogin(r.Context(), held.ID, held.ExpiresAt.Time); err != nil {
			return err
		}
	}
	a.setCookie(w, r, a.cookieName(), "", 0)
	return nil
}

// cookieName differs by installation, because browsers share cookies among all the ports of a host.
func (a *Authenticator) cookieName() string { return "medusa_" + a.store.Installation() }

// SetSession keeps a token in the browser.
func (a *Authenticator) SetSession(w http.ResponseWriter, r *http.Request, token string) {
	a.setCookie(w, r, a.cookieName(), token, TokenLife)
}

// setCookie removes one that has no life.
func (a *Authenticator) setCookie(w http.ResponseWriter, r *http.Request, name, value string, life time.Duration) {
	cookie := &http.Cookie{
		Name: name, Value: value, Path: a.BaseURL.Path + "/", MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" || a.BaseURL.Scheme == "https" && r.Host == a.BaseURL.Host,
	}
	if life == 0 {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}

// OwnPage keeps a login from leading to another site. next may have the path prefix or not, and the result has it.
func (a *Authenticator) OwnPage(next string) string {
	prefix := a.BaseURL.Path
	if strings.HasPrefix(next, prefix+"/") {
		next = next[len(prefix):]
	}
	// Browsers read a backslash as a slash, and skip tabs.
	if _, err := url.Parse(next); err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(next, `\`) {
		next = "/"
	}
	return prefix + next
}
