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

const (
	loginPurpose = "login"
	stampPurpose = "password stamp"
)

// stamped is the text that a stamp signs. It has the id, so that a new user of the same name does not inherit a login.
func stamped(user *accountdb.User) string { return fmt.Sprint(user.ID, " ", user.PasswordHash) }

func (a *Authenticator) signingKey(purpose string) []byte {
	return a.key.Derive(purpose + " " + a.store.Installation())
}

func (a *Authenticator) sign(purpose string, content jwt.Claims) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodHS256, content).SignedString(a.signingKey(purpose))
}

// read checks a token's signature and its expiry, and decodes it into content.
func (a *Authenticator) read(purpose, token string, content jwt.Claims) error {
	key := func(*jwt.Token) (any, error) { return a.signingKey(purpose), nil }
	_, err := jwt.ParseWithClaims(token, content, key, jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired())
	return err
}

func (a *Authenticator) beginLogin(user *accountdb.User) (string, error) {
	expiry := jwt.NewNumericDate(time.Now().Add(TokenLife))
	return a.sign(loginPurpose, claims{
		RegisteredClaims: jwt.RegisteredClaims{ID: rand.Text(), Subject: user.Name, ExpiresAt: expiry},
		Stamp:            a.key.Sign(stampPurpose, stamped(user)),
	})
}

func (a *Authenticator) identifyLogin(ctx context.Context, token string) (*Caller, error) {
	var login claims
	if a.read(loginPurpose, token, &login) != nil {
		return nil, ErrAnonymous
	}
	user, err := a.store.Accounts.LoggedIn(ctx, login.Subject, login.ID)
	if err != nil {
		return nil, err
	}
	if !a.key.Verify(stampPurpose, stamped(user), login.Stamp) {
		return nil, ErrAnonymous
	}
	return &Caller{User: user}, nil
}

// LogOut ends the request's login on every replica.
func (a *Authenticator) LogOut(w http.ResponseWriter, r *http.Request) error {
	var login claims
	if a.read(loginPurpose, a.tokenOf(r), &login) == nil {
		if err := a.store.Accounts.EndLogin(r.Context(), login.ID, login.ExpiresAt.Time); err != nil {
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

// setCookie removes the cookie if life is 0.
func (a *Authenticator) setCookie(w http.ResponseWriter, r *http.Request, name, value string, life time.Duration) {
	proxiedOverTLS := r.Header.Get("X-Forwarded-Proto") == "https"
	atSecureBase := a.BaseURL.Scheme == "https" && r.Host == a.BaseURL.Host
	cookie := &http.Cookie{
		Name: name, Value: value, Path: a.BaseURL.Path + "/", MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || proxiedOverTLS || atSecureBase,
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
	_, err := url.Parse(next) // This refuses a tab, which a browser would skip.
	isPath := strings.HasPrefix(next, "/") && !strings.HasPrefix(next, "//")
	hasBackslash := strings.Contains(next, `\`) // A browser reads it as a slash.
	if err != nil || !isPath || hasBackslash {
		next = "/"
	}
	return prefix + next
}
