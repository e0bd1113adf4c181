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
	stored, err := os.ReadFile(path)
	if err != nil || string(stored) != page {
		t.Errorf("docs/reference.md does not match the flags; run `make docs` (%v)", err)
	}
}

// flagSet is flags that the same commands have.
type flagSet struct {
	commands []*cobra.Command
	// Each flag has a name for links, and a row for the table.
	names, rows []string
}

// worthSharing reports whether listing the set once saves at least three rows.
func (s *flagSet) worthSharing() bool { return (len(s.commands)-1)*len(s.rows) >= 3 }

// referencePage is the page as it is being written.
type referencePage struct {
	text strings.Builder
	// shared are the sets that the page has linked to so far.
	shared []*flagSet
}

func reference(programs ...*cobra.Command) string {
	var page referencePage
	page.text.WriteString(referenceIntro)
	for _, program := range programs {
		page.addProgram(program)
	}
	page.text.WriteString("\n## Shared flags\n")
	for i, set := range page.shared {
		fmt.Fprintf(&page.text, "\n### Set %d\n%s", i+1, flagTable(set.rows))
	}
	return page.text.String()
}

func (p *referencePage) addProgram(program *cobra.Command) {
	fmt.Fprintf(&p.text, "\n## %s\n", program.Name())
	var common []string
	program.PersistentFlags().VisitAll(func(flag *pflag.Flag) { common = append(common, flagRow(flag)) })
	if len(common) > 0 {
		p.text.WriteString("\nEvery command takes these.\n" + flagTable(common))
	}
	commands := runnable(program)
	sets := flagSets(commands)
	for _, cmd := range commands {
		p.addCommand(cmd, sets)
	}
}

func (p *referencePage) addCommand(cmd *cobra.Command, sets []*flagSet) {
	var own, links []string
	for _, set := range sets {
		switch {
		case !slices.Contains(set.commands, cmd):
			continue
		case set.worthSharing():
			links = append(links, p.linkTo(set))
		default:
			own = append(own, set.rows...)
		}
	}
	summary, _, _ := strings.Cut(cmp.Or(cmd.Short, cmd.Long), "\n")
	fmt.Fprintf(&p.text, "\n**`%s`**: %s.", strings.TrimSuffix(cmd.UseLine(), " [flags]"), strings.TrimSuffix(summary, "."))
	if len(links) > 0 {
		p.text.WriteString(" Takes " + strings.Join(links, ", ") + ".")
	}
	slices.Sort(own)
	p.text.WriteString("\n" + flagTable(own))
}

func (p *referencePage) linkTo(set *flagSet) string {
	if !slices.Contains(p.shared, set) {
		p.shared = append(p.shared, set)
	}
	return fmt.Sprintf("[%s](#set-%d)", set.label(), slices.Index(p.shared, set)+1)
}

// runnable lists a command and all below it, without the groups and the hidden ones.
func runnable(cmd *cobra.Command) (commands []*cobra.Command) {
	if cmd.Hidden {
		return nil
	}
	isGroup := cmd.HasSubCommands() && cmd.HasParent()
	if cmd.Runnable() && !isGroup {
		commands = append(commands, cmd)
	}
	for _, sub := range cmd.Commands() {
		commands = append(commands, runnable(sub)...)
	}
	return commands
}

// flagSets puts the flags that exactly the same commands have into one set.
func flagSets(commands []*cobra.Command) (sets []*flagSet) {
	for _, one := range alignUsualFlags(singleFlags(commands), commands) {
		at := slices.IndexFunc(sets, func(set *flagSet) bool { return slices.Equal(set.commands, one.commands) })
		if at < 0 {
			sets = append(sets, one)
			continue
		}
		sets[at].names = append(sets[at].names, one.names...)
		sets[at].rows = append(sets[at].rows, one.rows...)
	}
	return sets
}

// singleFlags gives a set of one for each distinct flag that is not hidden.
func singleFlags(commands []*cobra.Command) (singles []*flagSet) {
	byRow := map[string]*flagSet{}
	for _, cmd := range commands {
		cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
			if flag.Hidden {
				return
			}
			row := flagRow(flag)
			if byRow[row] == nil {
				byRow[row] = &flagSet{names: []string{"`--" + flag.Name + "`"}, rows: []string{row}}
				singles = append(singles, byRow[row])
			}
			byRow[row].commands = append(byRow[row].commands, cmd)
		})
	}
	return singles
}

// alignUsualFlags lets the flags that most commands have, which are those of logging in, end up in one set.
// The few commands that have only some of those flags get sets of their own.
func alignUsualFlags(singles []*flagSet, commands []*cobra.Command) []*flagSet {
	usual := slices.DeleteFunc(slices.Clone(singles), func(one *flagSet) bool { return len(one.commands) <= len(commands)/2 })
	lacksOne := func(cmd *cobra.Command) bool {
		return slices.ContainsFunc(usual, func(one *flagSet) bool { return !slices.Contains(one.commands, cmd) })
	}
	haveAll := slices.DeleteFunc(slices.Clone(commands), lacksOne)
	for _, one := range usual {
		others := slices.DeleteFunc(one.commands, func(cmd *cobra.Command) bool { return slices.Contains(haveAll, cmd) })
		one.commands = haveAll
		singles = append(singles, &flagSet{commands: others, names: slices.Clone(one.names), rows: slices.Clone(one.rows)})
	}
	return singles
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
