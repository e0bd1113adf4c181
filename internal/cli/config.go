package cli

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

// readConfig checks the keys of every section, so that any command finds a slip.
func readConfig(path string, root *cobra.Command) (configFile, error) {
	file := configFile{}
	if path == "" {
		return file, nil
	}
	top, err := yamlfile.Read(path)
	if err == nil {
		err = file.addSection(root, top)
	}
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	return file, nil
}

func (c configFile) addSection(cmd *cobra.Command, section yamlfile.Value) error {
	entries, err := section.Entries()
	flags := settableFlags(cmd)
	inner := map[string]*cobra.Command{}
	for _, sub := range cmd.Commands() {
		inner[sub.Name()] = sub
	}
	c[cmd] = map[string]yamlfile.Value{}
	for _, entry := range entries {
		name := strings.ReplaceAll(entry.Key, "_", "-")
		earlier, repeated := c[cmd][name]
		switch {
		case inner[name] != nil && (entry.IsMapping() || !flags[name]):
			err = c.addSection(inner[name], entry.Value)
		case repeated:
			err = entry.Errorf("it is already set on line %d", earlier.Line())
		case flags[name]:
			c[cmd][name] = entry.Value
		case slices.Contains([]string{adminPassword, userPassword, oidcSecret}, environmentName(name)):
			err = entry.Errorf("this is read only from the environment, as %s", environmentName(name))
		case settableFlags(cmd.Root())[name]:
			err = entry.Errorf("`%s` has no such flag; move it to the top of the file", cmd.CommandPath())
		default:
			err = entry.Unknown(append(slices.Sorted(maps.Keys(flags)), slices.Sorted(maps.Keys(inner))...))
		}
		if err != nil {
			break
		}
	}
	return err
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
		if cmd.Name() == "doctor" {
			sections = append(sections, examinedServers(cmd)...)
		}
	}
	return sections
}

func setFromFile(flag *pflag.Flag, value yamlfile.Value) error {
	var on bool
	if flag.Value.Type() == "bool" && value.Decode(&on) == nil { // YAML also has yes and no
		return flag.Value.Set(fmt.Sprint(on))
	}
	if list, ok := flag.Value.(pflag.SliceValue); ok && value.IsList() {
		var items []string
		if err := value.Decode(&items); err != nil {
			return err
		}
		return list.Replace(items)
	}
	items := []yamlfile.Value{value}
	if _, repeats := flag.Value.(*importPaths); repeats && value.IsList() {
		items, _ = value.Items() // a list has them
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
