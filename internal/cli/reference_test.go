package cli

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/kjobcmd"
)

var writeReference = flag.Bool("write", false, "write docs/reference.md, and not only compare it")

const referenceIntro = `# Reference

Every command and flag of ` + "`medusa` and `kjob`. `make docs`" + ` writes this page from the programs' own definitions.
A flag can also be set as ` + "`MEDUSA_<FLAG>` and, for `medusa`," + ` in a [settings file](operating.md#settings).
Flags that several commands have are listed once, under [Shared flags](#shared-flags).
`

func TestTheReferenceIsUpToDate(t *testing.T) {
	const path = "../../docs/reference.md"
	page := reference(rootCommand(console.New(io.Discard, io.Discard)), kjobcmd.Commands())
	if *writeReference {
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || string(stored) != page {
		t.Errorf("docs/reference.md does not match the flags; run `make docs` (%v)", err)
	}
}

// flagSet is the flags that the same commands have.
type flagSet struct {
	commands    []*cobra.Command
	names, rows []string
}

func reference(programs ...*cobra.Command) string {
	var page strings.Builder
	page.WriteString(referenceIntro)
	var shared []*flagSet
	for _, program := range programs {
		commands := runnable(program)
		sets := flagSets(commands)
		fmt.Fprintf(&page, "\n## %s\n", program.Name())
		if rows := flagSets([]*cobra.Command{withFlags(program.PersistentFlags())}); len(rows) > 0 {
			page.WriteString("\nEvery command takes these.\n" + flagTable(rows[0].rows))
		}
		for _, cmd := range commands {
			var own, links []string
			for _, set := range sets {
				if !slices.Contains(set.commands, cmd) {
					continue
				} else if (len(set.commands)-1)*len(set.rows) < 3 {
					own = append(own, set.rows...)
					continue
				} else if !slices.Contains(shared, set) {
					shared = append(shared, set)
				}
				links = append(links, fmt.Sprintf("[%s](#set-%d)", set.label(), slices.Index(shared, set)+1))
			}
			summary, _, _ := strings.Cut(cmp.Or(cmd.Short, cmd.Long), "\n")
			fmt.Fprintf(&page, "\n**`%s`**: %s.", strings.TrimSuffix(cmd.UseLine(), " [flags]"), strings.TrimSuffix(summary, "."))
			if len(links) > 0 {
				page.WriteString(" Takes " + strings.Join(links, ", ") + ".")
			}
			slices.Sort(own)
			page.WriteString("\n" + flagTable(own))
		}
	}
	page.WriteString("\n## Shared flags\n")
	for i, set := range shared {
		fmt.Fprintf(&page, "\n### Set %d\n%s", i+1, flagTable(set.rows))
	}
	return page.String()
}

func withFlags(flags *pflag.FlagSet) *cobra.Command {
	cmd := &cobra.Command{}
	cmd.Flags().AddFlagSet(flags)
	return cmd
}

// runnable leaves out the groups.
func runnable(cmd *cobra.Command) (commands []*cobra.Command) {
	if cmd.Hidden {
		return nil
	} else if cmd.Runnable() && (!cmd.HasSubCommands() || !cmd.HasParent()) {
		commands = append(commands, cmd)
	}
	for _, sub := range cmd.Commands() {
		commands = append(commands, runnable(sub)...)
	}
	return commands
}

func flagSets(commands []*cobra.Command) (sets []*flagSet) {
	var each []*flagSet
	for _, cmd := range commands {
		cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
			row := flagRow(flag)
			if at := slices.IndexFunc(each, func(set *flagSet) bool { return set.rows[0] == row }); at >= 0 && !flag.Hidden {
				each[at].commands = append(each[at].commands, cmd)
			} else if !flag.Hidden {
				each = append(each, &flagSet{[]*cobra.Command{cmd}, []string{"`--" + flag.Name + "`"}, []string{row}})
			}
		})
	}
	// The flags of the REST API's clients make one set, though a few clients have only some of them.
	usual := slices.DeleteFunc(slices.Clone(each), func(one *flagSet) bool { return len(one.commands) <= len(commands)/2 })
	lacksOne := func(cmd *cobra.Command) bool {
		return slices.ContainsFunc(usual, func(one *flagSet) bool { return !slices.Contains(one.commands, cmd) })
	}
	whole := slices.DeleteFunc(slices.Clone(commands), lacksOne)
	for _, one := range usual {
		rest := slices.DeleteFunc(one.commands, func(cmd *cobra.Command) bool { return slices.Contains(whole, cmd) })
		one.commands, each = whole, append(each, &flagSet{rest, slices.Clone(one.names), slices.Clone(one.rows)})
	}
	for _, one := range each {
		if at := slices.IndexFunc(sets, func(set *flagSet) bool { return slices.Equal(set.commands, one.commands) }); at >= 0 {
			sets[at].names, sets[at].rows = append(sets[at].names, one.names...), append(sets[at].rows, one.rows...)
		} else {
			sets = append(sets, one)
		}
	}
	return sets
}

func (s *flagSet) label() string {
	if len(s.names) > 3 {
		return fmt.Sprintf("%s and %d more", strings.Join(s.names[:2], " "), len(s.names)-2)
	}
	return strings.Join(s.names, " ")
}

func flagRow(flag *pflag.Flag) string {
	kind, usage := pflag.UnquoteUsage(flag)
	name := strings.TrimSpace("--" + flag.Name + " " + kind)
	name = "`" + name + "`"
	if flag.Shorthand != "" {
		name += ", `-" + flag.Shorthand + "`"
	}
	usage, fallback, _ := strings.Cut(usage, " (default: ")
	fallback = strings.TrimSuffix(fallback, ")")
	if fallback == "" && !slices.Contains([]string{"", "false", "[]", "0", "0s"}, flag.DefValue) {
		fallback = "`" + strings.Trim(flag.DefValue, "[]") + "`"
	}
	plain := strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`, "\n", " ")
	return fmt.Sprintf("| %s | %s | %s |\n", strings.ReplaceAll(name, "|", `\|`), plain.Replace(fallback), plain.Replace(usage))
}

func flagTable(rows []string) string {
	if len(rows) == 0 {
		return ""
	}
	return "\n| Flag | Default | Meaning |\n|---|---|---|\n" + strings.Join(rows, "")
}
