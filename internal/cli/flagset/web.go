package flagset

import (
	"encoding/csv"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/web/auth"
)

// Web is the flags that say where the web listens, and how people log in.
type Web struct {
	Listen, MetricsListen string

	proxies, roles []string
	provider       auth.Provider
}

// Add adds the flags.
func (w *Web) Add(flags *pflag.FlagSet) {
	flags.StringVar(&w.Listen, "listen", "127.0.0.1:8080", "the address of the UI and the APIs")
	flags.StringVar(&w.MetricsListen, "metrics-listen", "",
		"an address of its own for /metrics and /demand/QUEUE, which need no login (default: none)")
	flags.StringSliceVar(&w.proxies, "trusted-proxy", nil, "an address or network whose X-Forwarded-For is believed; may be repeated")
	flags.StringVar(&w.provider.Issuer, "oidc-issuer", "", "the URL of an OIDC provider to log in through; needs --base-url")
	flags.StringVar(&w.provider.ClientID, "oidc-client-id", "", "Medusa's client id there; its secret is "+cmdline.OIDCSecret)
	flags.StringSliceVar(&w.provider.Scopes, "oidc-scopes", []string{"profile", "email"}, "the scopes to ask for beside openid")
	flags.StringVar(&w.provider.GroupsClaim, "oidc-groups-claim", "groups", "the claim that lists a person's groups")
	flags.StringArrayVar(&w.roles, "oidc-role", nil, "GROUP=ROLE or GROUP=ROLE:TEAM, where the group * is everybody; may be repeated")
}

// AddBaseURL adds --base-url.
func AddBaseURL(flags *pflag.FlagSet, target *string) {
	flags.StringVar(target, "base-url", "", "the web's address as people reach it, with any path prefix, such as https://example.com/medusa")
}

var (
	plainPath = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*$`)
	// A prefix may not start like one of the web's own paths, because a request could then mean either.
	ownPath = regexp.MustCompile(`^/(api|auth|dags|login|static|task|webhook)(/|$)`)
)

// ParseBaseURL checks the value of --base-url, which may be empty.
func ParseBaseURL(baseURL string) (*url.URL, error) {
	if baseURL == "" {
		return &url.URL{}, nil
	}
	malformed := errors.New("--base-url must be an address such as https://example.com or https://example.com/medusa")
	base, err := url.Parse(strings.TrimRight(baseURL, "/"))
	if err != nil || !cmdline.IsWebAddress(base) {
		return nil, malformed
	}
	if base.User != nil || base.RawQuery != "" || base.Fragment != "" {
		return nil, malformed
	}
	if !plainPath.MatchString(base.Path) || ownPath.MatchString(base.Path) {
		return nil, fmt.Errorf(
			"--base-url cannot have the path %q; choose one of letters and digits that Medusa does not use itself, such as /medusa", base.Path)
	}
	return base, nil
}

// Options checks the flags, and gives them as the web takes them.
func (w *Web) Options(baseURL string) (auth.Options, error) {
	base, err := ParseBaseURL(baseURL)
	if err != nil {
		return auth.Options{}, err
	}
	options := auth.Options{BaseURL: *base}
	for _, text := range w.proxies {
		network, err := parseProxy(strings.TrimSpace(text))
		if err != nil {
			return auth.Options{}, fmt.Errorf("--trusted-proxy %q must be an address or a network, such as 10.0.0.0/8", text)
		}
		options.Proxies = append(options.Proxies, network)
	}
	usesOIDC := w.provider.Issuer != "" || w.provider.ClientID != "" || len(w.roles) > 0
	if !usesOIDC {
		return options, nil
	}
	options.Provider, err = w.oidcProvider(baseURL)
	return options, err
}

// parseProxy reads a network, or an address as the network that holds only that address.
func parseProxy(text string) (netip.Prefix, error) {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return netip.ParsePrefix(text)
	}
	return netip.PrefixFrom(address, address.BitLen()), nil
}

func (w *Web) oidcProvider(baseURL string) (*auth.Provider, error) {
	provider := &w.provider
	provider.ClientSecret = cmdline.Getenv(cmdline.OIDCSecret)
	provider.Grants = map[string]roles.Grants{}
	var rules []string
	for _, value := range w.roles {
		rules = append(rules, splitRules(value)...)
	}
	for _, rule := range rules {
		at := strings.LastIndexByte(rule, '=') // The name of a group from LDAP has = in it too.
		if at < 1 {
			return nil, fmt.Errorf("--oidc-role %q must be GROUP=ROLE or GROUP=ROLE:TEAM", rule)
		}
		grant, err := roles.ParseGrant(rule[at+1:])
		if err != nil {
			return nil, fmt.Errorf("--oidc-role %q: %w", rule, err)
		}
		group := strings.TrimSpace(rule[:at])
		provider.Grants[group] = append(provider.Grants[group], grant)
	}
	return provider, errors.Join(
		cmdline.Required("oidc-issuer", provider.Issuer, "the provider's URL"),
		cmdline.Required("oidc-client-id", provider.ClientID, "Medusa's id at the provider"),
		cmdline.Required("oidc-role", strings.Join(w.roles, ","), "without it nobody from the provider may do anything"),
		cmdline.Required("base-url", baseURL, "the provider sends people back to it"),
	)
}

// partOfName matches what cannot be a whole rule: a text with no =, or one attribute of an LDAP name.
var partOfName = regexp.MustCompile(`(?i)^\s*((cn|ou|dc|o|l|st|c|uid|street)=)?[^=]*$`)

// splitRules divides a value of --oidc-role at the commas between rules, and not at those within a group's name.
func splitRules(value string) (rules []string) {
	reader := csv.NewReader(strings.NewReader(value))
	reader.LazyQuotes = true
	parts, _ := reader.Read() // With lazy quotes, only an empty value fails.
	start := 0
	for i, part := range parts {
		if i == len(parts)-1 || !partOfName.MatchString(part) {
			rules = append(rules, strings.Join(parts[start:i+1], ","))
			start = i + 1
		}
	}
	return rules
}
