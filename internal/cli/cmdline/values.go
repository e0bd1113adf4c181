package cmdline

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Required refuses a flag that has no value. The meaning tells the user what to give.
func Required(flag, value, meaning string) error {
	if value == "" {
		return fmt.Errorf("--%s (or %s) is needed: %s", flag, EnvironmentName(flag), meaning)
	}
	return nil
}

// IsWebAddress reports whether a URL has a host, and the scheme http or https.
func IsWebAddress(address *url.URL) bool {
	return (address.Scheme == "http" || address.Scheme == "https") && address.Host != ""
}

// MayContainSecret reports whether a URL has a login, a query or a fragment. An error must not quote such a URL.
func MayContainSecret(address string) bool { return strings.ContainsAny(address, "@?#") }

// CheckURL checks the value of --url.
func CheckURL(text string) error {
	parsed, err := url.Parse(text)
	if err != nil || !IsWebAddress(parsed) {
		return fmt.Errorf("--url must look like http://host:8080, not %q", text)
	}
	return nil
}

// IsLoopbackURL reports whether an address leads to whichever machine or pod uses it.
func IsLoopbackURL(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(parsed.Hostname()) // A name gives the zero address, which is not loopback.
	return ip.IsLoopback() || ip.IsUnspecified() || strings.EqualFold(parsed.Hostname(), "localhost")
}

// Choice is a flag that takes one of a few values, in any letter case.
type Choice struct {
	// Value is in lower case.
	Value   string
	allowed []string
}

// OneOf makes a Choice. The default need not be among the allowed values.
func OneOf(defaultValue string, allowed ...string) Choice {
	return Choice{Value: defaultValue, allowed: allowed}
}

func (c *Choice) String() string { return c.Value }

// Type lists the allowed values for the help text.
func (c *Choice) Type() string { return strings.Join(c.allowed, "|") }

// Set implements pflag.Value.
func (c *Choice) Set(value string) error {
	value = strings.ToLower(value)
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("it must be %s", strings.Join(c.allowed, " or "))
	}
	c.Value = value
	return nil
}

// Count is a flag that takes a whole number of 1 or more.
type Count int

func (c *Count) String() string { return strconv.Itoa(int(*c)) }

// Type implements pflag.Value.
func (c *Count) Type() string { return "N" }

// Set implements pflag.Value.
func (c *Count) Set(value string) error {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 || n > 1_000_000 {
		return errors.New("it must be a whole number from 1 to 1000000")
	}
	*c = Count(n)
	return nil
}

type duration time.Duration

func (d *duration) String() string { return time.Duration(*d).String() }
func (d *duration) Type() string   { return "duration" }

func (d *duration) Set(value string) error {
	if _, err := strconv.ParseFloat(value, 64); err == nil {
		value += "s"
	}
	parsed, err := time.ParseDuration(value)
	if err != nil || parsed < 0 {
		return errors.New("it must be a length of time, such as 90s or 5m")
	}
	*d = duration(parsed)
	return nil
}

// DurationVar adds a flag for a length of time. It takes Go's spelling, or bare seconds as Airflow's settings do.
func DurationVar(flags *pflag.FlagSet, target *time.Duration, name string, value time.Duration, usage string) {
	*target = value
	flags.Var((*duration)(target), name, usage)
}

// Time is a flag for a date or a time.
type Time struct {
	// At is nil unless the flag is given.
	At *time.Time
}

// Type implements pflag.Value.
func (t *Time) Type() string { return "time" }

func (t *Time) String() string {
	if t.At == nil {
		return ""
	}
	return flow.ISOFormat(*t.At)
}

// Set implements pflag.Value.
func (t *Time) Set(value string) error {
	at, err := ParseTime(value)
	t.At = &at
	return err
}

// ParseTime reads a date or a time. One with no offset is in UTC.
func ParseTime(text string) (time.Time, error) {
	interval, err := flow.ParseLocal(text, time.UTC)
	return interval.Start, err
}

// Conf is the flag --conf, which gives the conf of a run that a command makes.
type Conf string

// Add adds the flag.
func (c *Conf) Add(flags *pflag.FlagSet) {
	flags.StringVarP((*string)(c), "conf", "c", "", "the run's conf, as a JSON object")
}

// Object checks the flag, and gives nil if it is empty.
func (c Conf) Object() (json.RawMessage, error) { return JSONObject("conf", string(c)) }

// JSONObject checks that a flag holds a JSON object, and keeps the order of its keys. It gives nil for an empty flag.
// The error does not quote the text, which may hold a secret.
func JSONObject(flag, text string) (json.RawMessage, error) {
	if text == "" {
		return nil, nil
	}
	object := json.RawMessage(strings.TrimPrefix(text, "\uFEFF"))
	var fields map[string]json.RawMessage
	err := json.Unmarshal(object, &fields)
	if err != nil || fields == nil {
		return nil, fmt.Errorf(`--%s must be a JSON object in the shell's quotes, such as '{"day": "monday"}'`, flag)
	}
	return object, nil
}
