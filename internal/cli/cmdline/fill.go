package cmdline

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// These variables hold secrets. They have no flags, because every user of a machine can read a command line.
const (
	AdminPassword = "MEDUSA_ADMIN_PASSWORD"
	UserPassword  = "MEDUSA_PASSWORD"
	OIDCSecret    = "MEDUSA_OIDC_CLIENT_SECRET"
)

// LoginAs is the flag that names whom to log in as, on a command whose --username names another user.
const LoginAs = "login-as"

const commandLineOnly = "command-line-only"

// EnvironmentName gives the variable that sets a flag.
func EnvironmentName(flag string) string {
	return "MEDUSA_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// Getenv reads a variable without its final line break, which a value that came from a file often has.
func Getenv(name string) string { return strings.TrimRight(os.Getenv(name), "\r\n") }

// CommandLineOnly keeps Fill away from a flag whose variable or key means something else.
func CommandLineOnly(flags *pflag.FlagSet, name string) {
	_ = flags.SetAnnotation(name, commandLineOnly, []string{"true"}) // It fails only if there is no such flag.
}

func settable(flag *pflag.Flag) bool {
	return flag.Name != "help" && flag.Name != "version" && flag.Annotations[commandLineOnly] == nil
}

// Fill gives each flag that the command line left out the value of MEDUSA_<FLAG>, or else the value in --config.
// It goes on after an error, so that --output and --log-format still say how to report the first one.
func Fill(cmd *cobra.Command) error {
	path := cmd.Flag("config")
	if !path.Changed {
		_ = path.Value.Set(Getenv(EnvironmentName("config"))) // The flag takes any text.
	}
	file, firstErr := readConfig(path.Value.String(), cmd.Root())
	sections := sectionsOf(cmd)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed || !settable(flag) {
			return
		}
		err := fillFlag(flag, file, sections)
		if firstErr == nil {
			firstErr = err
		}
	})
	return firstErr
}

func fillFlag(flag *pflag.Flag, file configFile, sections []*cobra.Command) error {
	names := []string{flag.Name}
	if flag.Name == LoginAs {
		names = append(names, "username")
	}
	for _, name := range names {
		text := Getenv(EnvironmentName(name))
		if text == "" {
			continue
		}
		flag.Changed = true
		if err := setQuietly(flag, text); err != nil {
			return fmt.Errorf("%s: %w", EnvironmentName(name), err)
		}
		return nil
	}
	for _, name := range names {
		value, found := file.find(sections, name)
		if !found {
			continue
		}
		flag.Changed = true
		if err := setFromFile(flag, value); err != nil {
			return fmt.Errorf("--config: %w", err)
		}
		return nil
	}
	return nil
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
