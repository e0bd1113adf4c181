package doctorcmd

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
)

const checkTimeout = 15 * time.Second

// doctor holds the settings that are checked.
type doctor struct {
	// server is the command whose settings count. If it is nil, every setting that is given counts.
	server    *cobra.Command
	flags     *pflag.FlagSet
	cluster   flagset.Cluster
	scheduler flagset.Scheduler
	runner    flagset.Runner
	web       flagset.Web
	git       flagset.Git
	watch     flagset.Watch
	etcd      flagset.Etcd
}

func (d *doctor) addFlags(flags *pflag.FlagSet) {
	d.flags = flags
	d.cluster.Add(flags)
	d.scheduler.Add(flags)
	d.runner.Add(flags, "")
	d.web.Add(flags)
	d.git.Add(flags)
	d.watch.Add(flags)
	d.etcd.Add(flags)
}

// value gives a flag as text.
func (d *doctor) value(flag string) string { return d.flags.Lookup(flag).Value.String() }

// takes reports whether a server is named, and has a flag.
func (d *doctor) takes(flag string) bool {
	return d.server != nil && d.server.Flags().Lookup(flag) != nil
}

// given reports whether a flag is set, and counts for the server that is checked.
func (d *doctor) given(flag string) bool {
	isSet := d.flags.Changed(flag) && d.value(flag) != ""
	counts := d.server == nil || d.takes(flag)
	return isSet && counts
}

func (d *doctor) is(name string) bool { return d.server != nil && d.server.Name() == name }

// standalone reports whether standalone is checked. With no server named, it is assumed unless a flag names a cluster's server.
func (d *doctor) standalone() bool {
	if d.server != nil {
		return d.is("standalone")
	}
	return !slices.ContainsFunc([]string{"database", "broker", "zookeeper", "etcd"}, d.given)
}

// loadsDAGs reports whether what is checked includes a scheduler.
func (d *doctor) loadsDAGs() bool {
	if d.standalone() || d.is("scheduler") {
		return true
	}
	return d.server == nil && d.given("dags-folder")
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
