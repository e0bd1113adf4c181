package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/client"
)

// loginFlags say where the web is, and how to get in.
type loginFlags struct{ url, token, username string }

func (l *loginFlags) add(flags *pflag.FlagSet, loginFlag string) {
	flags.StringVar(&l.url, "url", "http://127.0.0.1:8080", "the web's address")
	flags.StringVar(&l.token, "token", "", "a token to use instead of logging in")
	flags.StringVar(&l.username, loginFlag, "admin",
		"whom to log in as, with the password in "+cmdline.UserPassword+" or "+cmdline.AdminPassword)
}

func (l *loginFlags) connect(ctx context.Context) (*client.Client, error) {
	if cmdline.MayContainSecret(l.url) {
		return nil, errors.New("--url must look like http://host:8080, with no login or query; use --token or --username")
	}
	if err := cmdline.CheckURL(l.url); err != nil {
		return nil, err
	}
	api := client.New(l.url)
	api.Token = strings.TrimSpace(l.token)
	if strings.ContainsFunc(api.Token, unicode.IsControl) {
		return nil, errors.New("--token must be the one line that `medusa auth token` prints")
	}
	if api.Token != "" {
		return api, nil
	}
	variable := cmdline.UserPassword
	if os.Getenv(variable) == "" {
		variable = cmdline.AdminPassword
	}
	password := cmdline.Getenv(variable)
	if password == "" {
		return nil, fmt.Errorf("to use %s, set %s to the password of %s, or give --token", l.url, cmdline.UserPassword, l.username)
	}
	err := api.LogIn(ctx, l.username, password)
	if client.Refused(err, http.StatusUnauthorized) {
		return nil, fmt.Errorf("%s refuses %q with the password in %s", l.url, l.username, variable)
	}
	return api, err
}
