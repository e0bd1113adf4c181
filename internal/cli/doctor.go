package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/livecommit"
)

const checkTimeout = 15 * time.Second

var serverCommands = []string{"standalone", "scheduler", "worker", "web", "watcher", "confd"}

// finding is the result of one check.
type finding struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

func passed(check, format string, args ...any) finding {
	return finding{check, "ok", fmt.Sprintf(format, args...), ""}
}

func warned(check, detail, fix string) finding { return finding{check, "warning", detail, fix} }

func failed(check string, detail any, fix string) finding {
	return finding{check, "failed", fmt.Sprint(detail), fix}
}

// doctor holds the settings that are checked.
type doctor struct {
	// server is the command whose settings count, or nil for all that are given.
	server  *cobra.Command
	flags   *pflag.FlagSet
	cluster databaseFlags
	folder  schedulerFlags
	runner  runnerFlags
	web     webFlags
	git     gitFlags
	etcd    livecommit.EtcdOptions
}

func (a *app) doctorCommand(root *cobra.Command) *cobra.Command {
	d := &doctor{}
	cmd := &cobra.Command{
		Use:   "doctor [" + strings.Join(serverCommands, "|") + "]",
		Short: "Check the settings, servers, folders and interpreter, and say how to mend what fails",
		Long: `Check the settings, servers, folders and interpreter, and say how to mend what fails. It changes nothing.

It takes the flags, environment and --config of the commands that run Medusa. Given the name of one, it checks what
that needs; otherwise, all that is set. It exits with 1 if a check fails, and with 0 if there are only warnings.`,
		Example:   "  medusa doctor\n  medusa doctor worker --config /etc/medusa/medusa.yml",
		Args:      cobra.MatchAll(arguments(0, 1), cobra.OnlyValidArgs),
		ValidArgs: serverCommands,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				d.server = examinedServers(cmd)[0]
			}
			return a.printFindings(d.examine(cmd.Context()))
		},
	}
	d.flags = cmd.Flags()
	d.cluster.clusterFlags.add(d.flags)
	d.folder.add(d.flags)
	d.runner.add(d.flags, "")
	d.web.add(d.flags)
	d.git.add(d.flags)
	addEtcd(d.flags, &d.etcd)
	for _, server := range serversUnder(root, serverCommands) { // so that any of their command lines can be pasted
		server.Flags().VisitAll(func(flag *pflag.Flag) {
			if same := *flag; d.flags.Lookup(flag.Name) == nil {
				d.flags.AddFlag(&same)
			}
		})
	}
	d.flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	return cmd
}

func serversUnder(root *cobra.Command, names []string) (servers []*cobra.Command) {
	for _, name := range names {
		if server, _, err := root.Find([]string{name}); err == nil {
			servers = append(servers, server)
		}
	}
	return servers
}

// examinedServers gives the command that the doctor was given, or else all.
func examinedServers(cmd *cobra.Command) []*cobra.Command {
	if named := cmd.Flags().Args(); len(named) > 0 {
		return serversUnder(cmd.Root(), named)
	}
	return serversUnder(cmd.Root(), serverCommands)
}

// takes reports whether a command has been named, and has a flag.
func (d *doctor) takes(flag string) bool {
	return d.server != nil && d.server.Flags().Lookup(flag) != nil
}

// given reports whether a flag is set, and counts.
func (d *doctor) given(flag string) bool {
	return d.flags.Changed(flag) && d.flags.Lookup(flag).Value.String() != "" && (d.server == nil || d.takes(flag))
}

func (d *doctor) is(name string) bool { return d.server != nil && d.server.Name() == name }

// standalone is assumed where nothing names a cluster's server.
func (d *doctor) standalone() bool {
	return d.is("standalone") || d.server == nil && !slices.ContainsFunc([]string{"database", "broker", "zookeeper", "etcd"}, d.given)
}

// examine runs the checks side by side. Each gives nothing if it does not apply.
func (d *doctor) examine(ctx context.Context) []finding {
	checks := []func(context.Context) []finding{
		d.checkSettings, d.checkHome, d.checkFolder, d.checkPython, d.checkDatabase, d.checkBroker, d.checkZooKeeper,
		d.checkEtcd, d.checkGit, d.checkBucket, d.checkKubernetes, d.checkTaskAPI,
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	found := make([][]finding, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() { found[i] = check(ctx) })
	}
	running.Wait()
	return slices.Concat(found...)
}

func (a *app) printFindings(findings []finding) error {
	counts := map[string]int{}
	var rows [][]any
	for _, f := range findings {
		counts[f.Status]++
		switch {
		case f.Fix == "":
			rows = append(rows, []any{f.Check, f.Status, f.Detail})
		case a.wantsPlain():
			rows = append(rows, []any{f.Check, f.Status, f.Detail + "; " + f.Fix})
		default:
			rows = append(rows, []any{f.Check, f.Status, f.Detail}, []any{" ", " ", "→ " + f.Fix})
		}
	}
	if a.wantsData() {
		if err := a.printData(map[string]any{"ok": counts["failed"] == 0, "checks": orEmpty(findings)}); err != nil {
			return err
		}
	} else {
		a.table("CHECK|STATUS|DETAIL", rows)
		a.printf("\n%d passed, %s, %d failed.\n", counts["ok"], plural(counts["warning"], "warning"), counts["failed"])
	}
	if counts["failed"] > 0 {
		return errReported
	}
	return nil
}
