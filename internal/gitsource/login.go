package gitsource

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	"golang.org/x/time/rate"
)

// Bitbucket takes each kind of token only from one user.
const (
	bitbucketAccessUser = "x-token-auth"
	bitbucketAPIUser    = "x-bitbucket-api-token-auth"
)

// login is the ways in which a server may take our credentials. It is safe for concurrent use.
type login struct {
	// ways has the likeliest first. A nil way sends no credentials.
	ways   []transport.AuthMethod
	chosen atomic.Int32
	// searches are rare, because a forge locks out an address from which many logins fail.
	searches rate.Sometimes
}

func newLogin(ways ...transport.AuthMethod) *login {
	return &login{ways: ways, searches: rate.Sometimes{Interval: 10 * time.Minute}}
}

// tokenLogin also gives the texts in which a server may quote the token. Most forges take a token as the password of any user.
func tokenLogin(host, user, token string) (_ *login, secrets []string) {
	users := []string{"oauth2", bitbucketAccessUser, bitbucketAPIUser}
	if strings.EqualFold(host, "bitbucket.org") {
		users = users[1:]
	}
	if user != "" {
		users = slices.Insert(users, 0, user)
	}
	var ways []transport.AuthMethod
	for _, each := range users {
		ways = append(ways, &githttp.BasicAuth{Username: each, Password: token})
		secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(each+":"+token)))
	}
	return newLogin(ways...), append(secrets, token)
}

// use makes a request in the way that last worked. If the server refuses that, it tries the other ways.
func (l *login) use(request func(transport.AuthMethod) error) error {
	first := int(l.chosen.Load())
	err := request(l.ways[first])
	if !isRefusedLogin(err) {
		return err
	}
	l.searches.Do(func() {
		for i, way := range l.ways {
			if i == first {
				continue
			}
			if other := request(way); !isRefusedLogin(other) {
				l.chosen.Store(int32(i))
				err = other
				return
			}
		}
	})
	return err
}

func isRefusedLogin(err error) bool {
	return errors.Is(err, transport.ErrAuthenticationRequired) || errors.Is(err, transport.ErrAuthorizationFailed)
}
