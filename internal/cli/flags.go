package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// commandLineOnly annotates a flag whose MEDUSA_<FLAG> means something else.
const commandLineOnly = "command-line-only"

func environmentName(flag string) string {
	return "MEDUSA_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func settable(flag *pflag.Flag) bool {
	return flag.Name != "help" && flag.Name != "version" && flag.Annotations[commandLineOnly] == nil
}

// fillFlags gives each flag that the command line left out the value of MEDUSA_<FLAG>, or else that in --config.
func fillFlags(cmd *cobra.Command, sections []*cobra.Command) (failure error) {
	path := cmd.Flag("config")
	if !path.Changed {
		_ = path.Value.Set(fromEnvironment("config")) // it takes any text
	}
	file, err := readConfig(path.Value.String(), cmd.Root())
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		names := []string{flag.Name}
		if flag.Name == "login-as" { // what other commands call --username
			names = append(names, "username")
		}
		for _, name := range names {
			if text := fromEnvironment(name); text != "" && !flag.Changed && settable(flag) {
				if err := setQuietly(flag, text); err != nil {
					failure = cmp.Or(failure, fmt.Errorf("%s: %w", environmentName(name), err))
				}
				flag.Changed = true
			}
		}
		for _, name := range names {
			if value, found := file.find(sections, name); found && !flag.Changed && settable(flag) {
				if err := setFromFile(flag, value); err != nil {
					failure = cmp.Or(failure, fmt.Errorf("--config: %w", err))
				}
				flag.Changed = true
			}
		}
	})
	return cmp.Or(err, failure)
}

// fromEnvironment drops the line break in which a value from a file often ends.
func fromEnvironment(flag string) string {
	return strings.TrimRight(os.Getenv(environmentName(flag)), "\r\n")
}

var quoted = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// setQuietly keeps the value, which may be a secret, out of the error.
func setQuietly(flag *pflag.Flag, value string) error {
	err := flag.Value.Set(value)
	switch {
	case err == nil:
		return nil
	case flag.Value.Type() == "bool":
		return errors.New("it must be true or false")
	case flag.Value.Type() == "int":
		return errors.New("it must be a whole number")
	}
	return errors.New(quoted.ReplaceAllString(err.Error(), "the value"))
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
	value = strings.ToLower(value)
	if !slices.Contains(c.allowed, value) {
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
