// Package cmdline holds what every command needs to read its command line: the types of flags, the checks of arguments,
// and the filling of flags from the environment and from the file that --config names.
package cmdline

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Group makes a command that only holds others, and refuses a name that it does not know.
func Group(name, summary string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: summary,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

// Absent makes a hidden command for one that only Airflow has. It fails with advice on what to do instead.
func Absent(name, advice string) *cobra.Command {
	return &cobra.Command{
		Use:                name,
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return fmt.Errorf("there is no `%s`: %s", cmd.CommandPath(), advice)
		},
	}
}

// Arguments accepts from least to most arguments, and shows the usage otherwise.
func Arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// Optional gives an argument, or "" if it was left out.
func Optional(args []string, index int) string {
	if index < len(args) {
		return args[index]
	}
	return ""
}

// CompleteFlags teaches the shell's completion the flags of a command and of all commands under it.
// It covers each Choice, and --dag-id where the first argument can be a DAG's id.
func CompleteFlags(cmd *cobra.Command) {
	takesDAG := cmd.ValidArgsFunction != nil && strings.Contains(cmd.Use, "DAG_ID")
	asFirstArgument := func(cmd *cobra.Command, _ []string, begun string) ([]string, cobra.ShellCompDirective) {
		return cmd.ValidArgsFunction(cmd, nil, begun)
	}
	// Registering fails only for a flag that does not exist, or that is registered already.
	register := func(flag *pflag.Flag) {
		choice, isChoice := flag.Value.(*Choice)
		switch {
		case isChoice:
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(choice.allowed, cobra.ShellCompDirectiveNoFileComp))
		case flag.Name == "dag-id" && takesDAG:
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, asFirstArgument)
		}
	}
	cmd.Flags().VisitAll(register)
	cmd.PersistentFlags().VisitAll(register)
	for _, child := range cmd.Commands() {
		CompleteFlags(child)
	}
}
