package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// commandLineOnly annotates a flag whose MEDUSA_<FLAG> means something else.
const commandLineOnly = "command-line-only"

func environmentName(flag string) string {
	return "MEDUSA_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// flagsFromEnvironment gives each flag that the command line left out the value of MEDUSA_<FLAG>.
func flagsFromEnvironment(flags *pflag.FlagSet) error {
	var failure error
	flags.VisitAll(func(flag *pflag.Flag) {
		// Values from a file often end in a line break.
		value := strings.TrimRight(os.Getenv(environmentName(flag.Name)), "\r\n")
		if flag.Changed || value == "" || flag.Name == "help" || flag.Name == "version" || flag.Annotations[commandLineOnly] != nil || failure != nil {
			return
		}
		if err := flag.Value.Set(value); err != nil {
			failure = fmt.Errorf("%s=%q: %w", environmentName(flag.Name), value, err)
		}
		flag.Changed = true
	})
	return failure
}

func required(flag, value, meaning string) error {
	if value == "" {
		return fmt.Errorf("--%s (or %s) is needed: %s", flag, environmentName(flag), meaning)
	}
	return nil
}

// choice is a flag with a few values, in any letter case.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if value = strings.ToLower(value); !slices.Contains(c.allowed, value) {
		return fmt.Errorf("it must be %s", strings.Join(c.allowed, " or "))
	}
	c.value = value
	return nil
}

// count is a flag of 1 or more.
type count int

func (c *count) String() string { return strconv.Itoa(int(*c)) }
func (c *count) Type() string   { return "N" }

func (c *count) Set(value string) error {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 || n > 1_000_000 {
		return errors.New("it must be a whole number from 1 to 1000000")
	}
	*c = count(n)
	return nil
}

// span is a flag for a length of time: Go's spelling, or seconds as in Airflow's settings.
type span time.Duration

func (s *span) String() string { return time.Duration(*s).String() }
func (s *span) Type() string   { return "duration" }

func (s *span) Set(value string) error {
	if _, err := strconv.ParseFloat(value, 64); err == nil {
		value += "s"
	}
	d, err := time.ParseDuration(value)
	if err != nil || d < 0 {
		return errors.New("it must be a length of time, such as 90s or 5m")
	}
	*s = span(d)
	return nil
}

func spanVar(flags *pflag.FlagSet, target *time.Duration, name string, value time.Duration, usage string) {
	*target = value
	flags.Var((*span)(target), name, usage)
}

// moment is a flag for a time, which stays nil unless it is given.
type moment struct{ at *time.Time }

func (m *moment) Type() string { return "time" }

func (m *moment) String() string {
	if m.at == nil {
		return ""
	}
	return flow.ISOFormat(*m.at)
}

func (m *moment) Set(value string) error {
	at, err := parseTime(value)
	m.at = &at
	return err
}

// parseTime takes a time with no offset for UTC.
func parseTime(text string) (time.Time, error) {
	span, err := flow.ParseLocal(text, time.UTC)
	return span.Start, err
}
