package usercmd

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

// passwordFlags say where a user's new password comes from.
type passwordFlags struct {
	out    *console.Console
	text   string
	random bool
}

func (p *passwordFlags) add(flags *pflag.FlagSet) {
	flags.StringVarP(&p.text, "password", "p", "", "the user's password, which is otherwise read from the terminal or standard input")
	flags.BoolVar(&p.random, "use-random-password", false, "make a password up, and print it")
	cmdline.CommandLineOnly(flags, "password") // MEDUSA_PASSWORD is the caller's own password.
}

// obtain sets text, unless --password has.
func (p *passwordFlags) obtain() (err error) {
	switch {
	case p.random && p.text != "":
		return errors.New("give --password or --use-random-password, not both")
	case p.text != "":
		return nil
	case p.random:
		p.text = rand.Text()
	case term.IsTerminal(int(os.Stdin.Fd())):
		p.text, err = p.askTwice()
	default:
		p.text, err = readPipedPassword()
	}
	return err
}

func readPipedPassword() (string, error) {
	line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // The last line need not end in a line break.
	line = strings.TrimRight(strings.TrimPrefix(line, "\uFEFF"), "\r\n")
	if line == "" {
		return "", errors.New("give the password on standard input, or --password or --use-random-password")
	}
	return line, nil
}

func (p *passwordFlags) askTwice() (string, error) {
	var typed []string
	for _, prompt := range []string{"Password: ", "Again: "} {
		_, _ = io.WriteString(p.out.Stderr, prompt)
		password, err := term.ReadPassword(int(os.Stdin.Fd()))
		p.out.Tell("")
		if err != nil {
			return "", err
		}
		typed = append(typed, string(password))
	}
	if typed[0] != typed[1] {
		return "", errors.New("the two passwords differ")
	}
	return typed[0], nil
}

type userWithPassword struct {
	rest.User
	Password string `json:"password"`
}

// report prints the user who has got the password. It shows the password only if that was made up here.
func (p *passwordFlags) report(user rest.User, message string) error {
	if !p.random {
		return p.out.Report(remote.Data(user), "%s", message)
	}
	return p.out.Report(remote.Data(userWithPassword{User: user, Password: p.text}), "%s The password is %s", message, p.text)
}
