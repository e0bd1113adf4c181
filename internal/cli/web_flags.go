package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/web/auth"
)

// oidcSecret is no flag, since a command line is there for all to read.
const oidcSecret = "MEDUSA_OIDC_CLIENT_SECRET"

// webFlags say where the web listens, and how people log in.
type webFlags struct {
	listen, metricsListen string
	proxies, roles        []string
	provider              auth.Provider
}

func (w *webFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&w.listen, "listen", defaultListen, "the address of the UI and the APIs")
	flags.StringVar(&w.metricsListen, "metrics-listen", "", "an address of its own for /metrics and /demand/QUEUE, which need no login (default: none)")
	flags.StringSliceVar(&w.proxies, "trusted-proxy", nil, "an address or network whose X-Forwarded-For is believed; may be repeated")
	flags.StringVar(&w.provider.Issuer, "oidc-issuer", "", "the URL of an OIDC provider to log in through; needs --base-url")
	flags.StringVar(&w.provider.ClientID, "oidc-client-id", "", "Medusa's client id there; its secret is "+oidcSecret)
	flags.StringSliceVar(&w.provider.Scopes, "oidc-scopes", []string{"profile", "email"}, "the scopes to ask for beside openid")
	flags.StringVar(&w.provider.GroupsClaim, "oidc-groups-claim", "groups", "the claim that lists a person's groups")
	flags.StringSliceVar(&w.roles, "oidc-role", nil, "GROUP=ROLE or GROUP=ROLE:TEAM, where the group * is everybody; may be repeated")
}

func addBaseURL(flags *pflag.FlagSet, target *string) {
	flags.StringVar(target, "base-url", "", "the web's address as people reach it, with any path prefix, such as https://example.com/medusa")
}

var (
	plainPath = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*$`)
	// A prefix that starts as one of our own paths does could not be told from that.
	ownPath = regexp.MustCompile(`^/(api|auth|dags|login|static|task|webhook)(/|$)`)
)

func parseBaseURL(baseURL string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimRight(baseURL, "/"))
	switch {
	case err != nil || baseURL != "" && (base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.User != nil || base.RawQuery+base.Fragment != ""):
		return nil, errors.New("--base-url must be an address such as https://example.com or https://example.com/medusa")
	case !plainPath.MatchString(base.Path) || ownPath.MatchString(base.Path):
		return nil, fmt.Errorf("--base-url cannot have the path %q; choose one of letters and digits that Medusa does not use itself, such as /medusa", base.Path)
	}
	return base, nil
}

func (w *webFlags) options(baseURL string) (options auth.Options, err error) {
	base, err := parseBaseURL(baseURL)
	if err != nil {
		return options, err
	}
	options.BaseURL = *base
	for _, text := range w.proxies {
		network, err := netip.ParsePrefix(strings.TrimSpace(text))
		if address, addressErr := netip.ParseAddr(strings.TrimSpace(text)); addressErr == nil {
			network = netip.PrefixFrom(address, address.BitLen())
		} else if err != nil {
			return options, fmt.Errorf("--trusted-proxy %q must be an address or a network, such as 10.0.0.0/8", text)
		}
		options.Proxies = append(options.Proxies, network)
	}
	if w.provider.Issuer+w.provider.ClientID != "" || len(w.roles) > 0 {
		options.Provider = &w.provider
		err = w.completeProvider(baseURL)
	}
	return options, err
}

func (w *webFlags) completeProvider(baseURL string) error {
	p := &w.provider
	p.ClientSecret = strings.TrimRight(os.Getenv(oidcSecret), "\r\n")
	p.Grants = map[string]roles.Grants{}
	for _, rule := range w.roles {
		at := strings.LastIndexByte(rule, '=') // a group from LDAP has some of its own
		if at < 1 {
			return fmt.Errorf("--oidc-role %q must be GROUP=ROLE or GROUP=ROLE:TEAM", rule)
		}
		grant, err := roles.ParseGrant(rule[at+1:])
		if err != nil {
			return fmt.Errorf("--oidc-role %q: %w", rule, err)
		}
		group := strings.TrimSpace(rule[:at])
		p.Grants[group] = append(p.Grants[group], grant)
	}
	return errors.Join(
		required("oidc-issuer", p.Issuer, "the provider's URL"),
		required("oidc-client-id", p.ClientID, "Medusa's id at the provider"),
		required("oidc-role", strings.Join(w.roles, ","), "without it nobody from the provider may do anything"),
		required("base-url", baseURL, "the provider sends people back to it"),
	)
}
