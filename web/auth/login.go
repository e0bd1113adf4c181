package auth

import (
	"crypto/sha256"
	"errors"
	"math"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/accountdb"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// Login gives a token for a name and its password. It sets Retry-After when there were too many wrong ones.
func (a *Authenticator) Login(w http.ResponseWriter, r *http.Request, name, password string) (string, error) {
	user, err := a.checkPassword(w, r, name, password)
	if err != nil {
		return "", err
	}
	return a.beginLogin(user)
}

func (a *Authenticator) checkPassword(w http.ResponseWriter, r *http.Request, name, password string) (*accountdb.User, error) {
	user, err := a.store.Accounts.User(r.Context(), name)
	switch {
	case errors.Is(err, flow.ErrNotFound): // An unknown name is throttled and refused like a wrong password.
		user = &accountdb.User{}
	case err != nil:
		return nil, err
	}
	address := a.addressOf(r)
	nameSum := sha256.Sum256([]byte(name))
	account := address + string(nameSum[:])
	now := time.Now()
	wait := a.byAccount.take(account, now)
	if wait == 0 {
		wait = a.byAddress.take(address, now)
		if wait > 0 {
			a.byAccount.refund(account)
		}
	}
	if wait > 0 {
		seconds := strconv.Itoa(int(math.Ceil(wait.Seconds())))
		w.Header().Set("Retry-After", seconds)
		return nil, edge.Errorf(http.StatusTooManyRequests, "too many wrong logins; try again in %s s", seconds)
	}
	if !a.matches(user, password) {
		return nil, ErrWrongLogin
	}
	a.byAccount.refund(account)
	a.byAddress.refund(address)
	return user, nil
}

func (a *Authenticator) matches(user *accountdb.User, password string) bool {
	const purpose = "proven password"
	if user.PasswordHash == "" {
		PasswordMatches(decoyHash(), password) // This only takes the time that a real check would.
		return false
	}
	if proof, known := a.proven.Load(user.ID); known && a.key.Verify(purpose, user.PasswordHash+password, proof.(string)) {
		return true
	}
	matches := PasswordMatches(user.PasswordHash, password)
	if matches {
		a.proven.Store(user.ID, a.key.Sign(purpose, user.PasswordHash+password))
	}
	return matches
}

// addressOf gives the last hop that is not one of our proxies. A client can write any hop before that.
func (a *Authenticator) addressOf(r *http.Request) string {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // net/http wrote this address, so it parses.
	address := peer.Addr().Unmap()
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	for _, hop := range slices.Backward(hops) {
		earlier, err := netip.ParseAddr(strings.TrimSpace(hop))
		fromProxy := slices.ContainsFunc(a.Proxies, func(proxy netip.Prefix) bool { return proxy.Contains(address) })
		if err != nil || !fromProxy {
			break
		}
		address = earlier.Unmap()
	}
	return address.String()
}
