package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/store/accountdb"
	"github.com/medusa-scheduler/medusa/internal/store/auditdb"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

const (
	// CallbackPath is where the provider sends people back to.
	CallbackPath = "/auth/oidc/callback"
	// Everybody stands for a group that all who log in belong to.
	Everybody = "*"

	pendingPurpose  = "oidc errand"
	pendingLife     = 10 * time.Minute
	providerTimeout = 10 * time.Second
)

// Provider is an OIDC provider. It is first asked when somebody logs in, so that the web starts without it.
type Provider struct {
	Issuer, ClientID, ClientSecret string
	Scopes                         []string
	// GroupsClaim names the claim that lists a person's groups, and Grants gives each group's roles.
	GroupsClaim string
	Grants      map[string]roles.Grants

	found atomic.Pointer[oidc.Provider]
}

// pendingLogin is what a browser keeps in a cookie while it is at the provider.
type pendingLogin struct {
	jwt.RegisteredClaims
	State, Nonce, Verifier, Next string
}

// HasProvider reports whether people can log in through OIDC.
func (a *Authenticator) HasProvider() bool { return a.Provider != nil }

func providerContext(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: providerTimeout})
}

func (a *Authenticator) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	p := a.Provider
	if p == nil {
		return nil, nil, flow.NotFoundf("no OIDC provider is set; start the web with --oidc-issuer")
	}
	found := p.found.Load()
	if found == nil {
		var err error
		found, err = oidc.NewProvider(providerContext(ctx), p.Issuer)
		if err != nil {
			return nil, nil, edge.Errorf(http.StatusBadGateway, "the OIDC provider at %s cannot be used: %.300v", p.Issuer, err)
		}
		p.found.Store(found)
	}
	return found, &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: found.Endpoint(),
		RedirectURL: a.BaseURL.String() + CallbackPath, Scopes: append([]string{oidc.ScopeOpenID}, p.Scopes...),
	}, nil
}

// ToProvider gives the address at which a browser logs in, to be led on to next.
func (a *Authenticator) ToProvider(w http.ResponseWriter, r *http.Request, next string) (string, error) {
	_, config, err := a.discover(r.Context())
	if err != nil {
		return "", err
	}
	sent := pendingLogin{
		RegisteredClaims: jwt.RegisteredClaims{ExpiresAt: jwt.NewNumericDate(time.Now().Add(pendingLife))},
		State:            rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Next: next,
	}
	signed, err := a.sign(pendingPurpose, sent)
	if err != nil {
		return "", err
	}
	a.setCookie(w, r, a.cookieName()+"_oidc", signed, pendingLife)
	return config.AuthCodeURL(sent.State, oidc.Nonce(sent.Nonce), oauth2.S256ChallengeOption(sent.Verifier)), nil
}

// FromProvider gives a login's token for a browser that has come back, and the page that it wanted.
func (a *Authenticator) FromProvider(w http.ResponseWriter, r *http.Request) (token, next string, err error) {
	provider, config, err := a.discover(r.Context())
	if err != nil {
		return "", "", err
	}
	var sent pendingLogin
	answer := r.URL.Query()
	cookie, err := r.Cookie(a.cookieName() + "_oidc")
	if err != nil || a.read(pendingPurpose, cookie.Value, &sent) != nil || sent.State != answer.Get("state") {
		return "", "", edge.Errorf(http.StatusUnauthorized,
			"this login was not begun in this browser at %s, or took too long; try again", a.BaseURL.String())
	}
	a.setCookie(w, r, cookie.Name, "", 0)
	if answer.Has("error") {
		reason := cmp.Or(answer.Get("error_description"), answer.Get("error"))
		return "", "", edge.Errorf(http.StatusUnauthorized, "the provider refused the login: %.300s", reason)
	}
	profile, err := a.askProvider(providerContext(r.Context()), provider, config, answer.Get("code"), sent)
	if errors.Is(err, errGroupsUnknown) {
		return "", "", edge.Errorf(http.StatusBadGateway, "%.400v; no role was changed. An admin can add User.Read to --oidc-scopes, "+
			"or have the provider send only the groups that are assigned to the application", err)
	}
	if err != nil {
		return "", "", edge.Errorf(http.StatusUnauthorized, "the provider did not confirm the login: %.300v", err)
	}
	user, err := a.admit(r.Context(), profile)
	if err != nil {
		return "", sent.Next, err
	}
	token, err = a.beginLogin(user)
	return token, sent.Next, err
}

// askProvider gives a person's claims. Some providers keep all but the subject out of the ID token.
func (a *Authenticator) askProvider(
	ctx context.Context, provider *oidc.Provider, config *oauth2.Config, code string, sent pendingLogin,
) (map[string]any, error) {
	tokens, err := config.Exchange(ctx, code, oauth2.VerifierOption(sent.Verifier))
	if err != nil {
		return nil, err
	}
	raw, _ := tokens.Extra("id_token").(string)
	identity, err := provider.Verifier(&oidc.Config{ClientID: config.ClientID}).Verify(ctx, raw)
	if err != nil {
		return nil, err
	}
	if identity.Nonce != sent.Nonce {
		return nil, errors.New("its ID token is for another login")
	}
	var profile map[string]any
	if err := identity.Claims(&profile); err != nil {
		return nil, err
	}
	if hasOverage(profile, a.Provider.GroupsClaim) {
		profile[a.Provider.GroupsClaim], err = askGraph(ctx, provider.UserInfoEndpoint(), tokens)
		if err != nil {
			return nil, fmt.Errorf("%w, and they could not be fetched: %w", errGroupsUnknown, err)
		}
	}
	hasGroups := profile[a.Provider.GroupsClaim] != nil
	if hasGroups || provider.UserInfoEndpoint() == "" {
		return profile, nil
	}
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return nil, err
	}
	if info.Subject != identity.Subject {
		return nil, errors.New("its user info is of another person")
	}
	err = info.Claims(&profile)
	return profile, err
}

// admit makes or updates the user. A name never passes from one subject, or from a local user, to another.
func (a *Authenticator) admit(ctx context.Context, profile map[string]any) (*accountdb.User, error) {
	text := func(claim string) string {
		value, _ := profile[claim].(string)
		return value
	}
	person := accountdb.User{
		Name: cmp.Or(text("preferred_username"), text("email"), text("sub")), Subject: a.Provider.Issuer + " " + text("sub"),
		Grants: a.Provider.grantsOf(profile[a.Provider.GroupsClaim]),
	}
	if err := CheckName(person.Name); err != nil {
		return nil, err
	}
	ctx = auditdb.Audited(ctx, func() auditdb.Entry {
		return auditdb.Entry{UserName: person.Name, Action: "oidc_roles", Detail: fmt.Sprintf(`{"roles":%q}`, fmt.Sprint(person.Grants))}
	})
	known, err := a.updateGrants(ctx, &person)
	if err != nil {
		return nil, err
	}
	if err := a.checkNameIsFree(ctx, &person); err != nil {
		return nil, err
	}
	if known != nil && known.Name != person.Name {
		known, err = a.store.Accounts.ChangeUser(ctx, known.Name, func(user *accountdb.User) error {
			user.Name = person.Name
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if len(person.Grants) == 0 {
		return nil, flow.Forbiddenf("%s is in no group that has a role here; an admin sets those with --oidc-role", person.Name)
	}
	if known != nil {
		return known, nil
	}
	err = a.store.Accounts.AddUser(ctx, &person)
	return &person, err
}

// updateGrants gives the stored user of a person's subject, or nil at their first login. It stores even an empty list
// of grants, which takes all power from the user's API tokens.
func (a *Authenticator) updateGrants(ctx context.Context, person *accountdb.User) (*accountdb.User, error) {
	known, err := a.store.Accounts.UserOf(ctx, person.Subject)
	if errors.Is(err, flow.ErrNotFound) {
		return nil, nil
	}
	if err != nil || slices.Equal(known.Grants, person.Grants) {
		return known, err
	}
	return a.store.Accounts.ChangeUser(ctx, known.Name, func(user *accountdb.User) error {
		user.Grants = person.Grants
		return nil
	})
}

func (a *Authenticator) checkNameIsFree(ctx context.Context, person *accountdb.User) error {
	namesake, err := a.store.Accounts.User(ctx, person.Name)
	switch {
	case errors.Is(err, flow.ErrNotFound):
		return nil
	case err != nil:
		return err
	case namesake.Subject != person.Subject:
		return flow.Conflictf("another user has the name %q; an admin can remove that one", person.Name)
	default:
		return nil
	}
}

// grantsOf takes a list of groups, or one alone.
func (p *Provider) grantsOf(claim any) roles.Grants {
	groups, isList := claim.([]any)
	if !isList {
		groups = []any{claim}
	}
	grants := roles.Grants{}
	for _, group := range append(groups, Everybody) {
		name, _ := group.(string)
		for _, grant := range p.Grants[name] {
			if !slices.Contains(grants, grant) {
				grants = append(grants, grant)
			}
		}
	}
	return grants
}
