package cmdline

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/yamlfile"
)

// configFile holds the values of --config, by the command whose section they are in, and then by flag.
type configFile map[*cobra.Command]map[string]yamlfile.Value

// readConfig checks the keys of every section, so that any command finds a mistake anywhere in the file.
func readConfig(path string, root *cobra.Command) (configFile, error) {
	file := configFile{}
	if path == "" {
		return file, nil
	}
	top, err := yamlfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	if err := file.addSection(root, top); err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	return file, nil
}

func (c configFile) addSection(cmd *cobra.Command, section yamlfile.Value) error {
	entries, err := section.Entries()
	if err != nil {
		return err
	}
	flags := settableFlags(cmd)
	subcommands := map[string]*cobra.Command{}
	for _, sub := range cmd.Commands() {
		subcommands[sub.Name()] = sub
	}
	c[cmd] = map[string]yamlfile.Value{}
	for _, entry := range entries {
		name := strings.ReplaceAll(entry.Key, "_", "-")
		earlier, repeated := c[cmd][name]
		// A key such as tasks names both a command and a flag. It is a section if its value is a mapping.
		isSection := subcommands[name] != nil && (entry.IsMapping() || !flags[name])
		switch {
		case isSection:
			if err := c.addSection(subcommands[name], entry.Value); err != nil {
				return err
			}
		case repeated:
			return entry.Errorf("it is already set on line %d", earlier.Line())
		case flags[name]:
			c[cmd][name] = entry.Value
		case slices.Contains([]string{AdminPassword, UserPassword, OIDCSecret}, EnvironmentName(name)):
			return entry.Errorf("this is read only from the environment, as %s", EnvironmentName(name))
		case settableFlags(cmd.Root())[name]:
			return entry.Errorf("`%s` has no such flag; move it to the top of the file", cmd.CommandPath())
		default:
			return entry.Unknown(append(slices.Sorted(maps.Keys(flags)), slices.Sorted(maps.Keys(subcommands))...))
		}
	}
	return nil
}

// settableFlags names the flags that a file may set for a command or for those under it.
func settableFlags(cmd *cobra.Command) map[string]bool {
	names := map[string]bool{}
	for _, flags := range []*pflag.FlagSet{cmd.Flags(), cmd.Root().PersistentFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			if settable(flag) && flag.Name != "config" {
				names[flag.Name] = true
			}
		})
	}
	for _, sub := range cmd.Commands() {
		maps.Copy(names, settableFlags(sub))
	}
	return names
}

// find gives the value in the first of the sections that has one.
func (c configFile) find(sections []*cobra.Command, name string) (yamlfile.Value, bool) {
	for _, cmd := range sections {
		if value := c[cmd][name]; !value.IsNull() {
			return value, true
		}
	}
	return yamlfile.Value{}, false
}

// sectionsOf lists the sections that a command reads, the most particular first.
func sectionsOf(cmd *cobra.Command) (sections []*cobra.Command) {
	for ; cmd != nil; cmd = cmd.Parent() {
		sections = append(sections, cmd)
		sections = append(sections, borrowedSections(cmd)...)
	}
	return sections
}

const borrowsSections = "borrows-sections"

// BorrowSections makes a command also read the section of the top-level command that its argument names.
// Given no argument, the command reads the sections of all its ValidArgs.
func BorrowSections(cmd *cobra.Command) {
	cmd.Annotations = map[string]string{borrowsSections: "true"}
}

func borrowedSections(cmd *cobra.Command) (sections []*cobra.Command) {
	if cmd.Annotations[borrowsSections] == "" {
		return nil
	}
	names := cmd.Flags().Args()
	if len(names) == 0 {
		names = cmd.ValidArgs
	}
	for _, name := range names {
		if section, _, err := cmd.Root().Find([]string{name}); err == nil {
			sections = append(sections, section)
		}
	}
	return sections
}

// Repeatable is a flag whose Set adds to its value. A settings file may give such a flag a list.
type Repeatable interface {
	pflag.Value
	// Repeatable only marks the type.
	Repeatable()
}

func setFromFile(flag *pflag.Flag, value yamlfile.Value) error {
	if flag.Value.Type() == "bool" {
		var on bool
		if err := value.Decode(&on); err == nil { // YAML also has yes and no.
			return flag.Value.Set(fmt.Sprint(on))
		}
	}
	if list, ok := flag.Value.(pflag.SliceValue); ok && value.IsList() {
		var items []string
		if err := value.Decode(&items); err != nil {
			return err
		}
		return list.Replace(items)
	}
	items := []yamlfile.Value{value}
	if _, repeats := flag.Value.(Repeatable); repeats && value.IsList() {
		items, _ = value.Items() // It fails only for a value that is not a list.
	}
	for _, item := range items {
		text, err := item.Text()
		if err != nil {
			return err
		}
		if err := setQuietly(flag, strings.TrimRight(text, "\n")); err != nil {
			return item.Errorf("%w", err)
		}
	}
	return nil
}
