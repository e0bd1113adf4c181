package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/worker"
)

type workerFlags struct {
	clusterFlags
	pythonFlags
	runnerFlags
	queues     []string
	slots      count
	listen, ip string
	heartbeat  time.Duration
}

func (a *app) workerCommand() *cobra.Command {
	w := &workerFlags{slots: defaultSlots}
	cmd := &cobra.Command{
		Use:     "worker",
		Short:   "Run a cluster's worker for one environment",
		Example: "  medusa worker --queue prod --slots 50 --default-image registry.example/etl:3 --url http://medusa-web:8080",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := w.validate(); err != nil {
				return err
			}
			a.warnOfUnusedFlags(&w.runnerFlags)
			return a.withCluster(cmd.Context(), &w.clusterFlags, func(p *parts) error { return a.runWorker(cmd.Context(), p, w) })
		},
	}
	flags := cmd.Flags()
	w.clusterFlags.add(flags)
	w.pythonFlags.add(flags)
	w.runnerFlags.add(flags, "kubernetes")
	flags.StringSliceVarP(&w.queues, "queue", "q", []string{flow.DefaultQueue}, "the queue whose tasks it runs")
	flags.Var(&w.slots, "slots", "how many tasks it runs at once")
	flags.StringVar(&w.listen, "listen", "", "where it serves running tasks' logs to the web (default: a free port)")
	flags.StringVar(&w.ip, "advertise-ip", "", "the IP at which the web reaches it (default: the one from which it reaches the servers)")
	spanVar(flags, &w.heartbeat, "heartbeat", worker.DefaultHeartbeat, "how often it shows that it is alive")
	return cmd
}

func (w *workerFlags) validate() error {
	for i := range w.queues {
		w.queues[i] = strings.TrimSpace(w.queues[i])
	}
	w.queues = slices.Compact(slices.Sorted(slices.Values(w.queues)))
	if len(w.queues) == 0 || slices.ContainsFunc(w.queues, func(name string) bool { return !flow.ValidName(name) }) {
		return fmt.Errorf("--queue needs a name of 1 to %d characters", flow.MaxIDLength)
	}
	if _, err := netip.ParseAddr(w.ip); w.ip != "" && err != nil {
		return fmt.Errorf("--advertise-ip must be an IP address, not %q", w.ip)
	}
	return nil
}

func (a *app) runWorker(ctx context.Context, p *parts, w *workerFlags) (err error) {
	var runner worker.Runner
	if w.onKubernetes() {
		if runner, err = a.kubernetesRunner(ctx, p, &w.runnerFlags); err != nil {
			return err
		}
	} else {
		interpreter, failure := a.startPython(ctx, w.pythonFlags)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, interpreter.Close()) }()
		runner = p.processRunner(interpreter, w.ignoreImages)
	}
	address, ip := w.logAddress()
	config, err := a.workerConfig(p, runner, address, ip)
	if err != nil {
		return err
	}
	config.Queues, config.Slots, config.StopTimeout, config.Heartbeat = w.queues, int(w.slots), w.stopTimeout, w.heartbeat
	a.logger.Info("working", "queue", strings.Join(w.queues, ","), "slots", config.Slots, "runner", runner.Name(), "address", config.Address)
	return worker.New(config).Run(ctx)
}

// logAddress gives where to listen, and the IP to announce if that address does not say it.
func (w *workerFlags) logAddress() (address, ip string) {
	if w.listen == "" && w.ip == "" {
		return net.JoinHostPort(ownIP(w.database, w.broker), "0"), ""
	}
	host, _, _ := net.SplitHostPort(w.listen) // listening reports a bad one
	if parsed, err := netip.ParseAddr(host); w.ip == "" && (host == "" || err == nil && parsed.IsUnspecified()) {
		return w.listen, ownIP(w.database, w.broker)
	}
	return cmp.Or(w.listen, ":0"), w.ip
}

// ownIP gives the address from which this machine reaches the first server that is not on loopback.
// Connecting a UDP socket only looks the route up.
func ownIP(serverURLs ...string) string {
	for _, text := range serverURLs {
		server, err := url.Parse(text)
		if err != nil {
			continue
		}
		if route, err := net.Dial("udp", net.JoinHostPort(server.Hostname(), "9")); err == nil {
			ip := route.LocalAddr().(*net.UDPAddr).IP
			if _ = route.Close(); !ip.IsLoopback() {
				return ip.String()
			}
		}
	}
	return "127.0.0.1"
}
