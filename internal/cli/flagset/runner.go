package flagset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/kjob"
	"github.com/medusa-scheduler/medusa/worker"
)

// DefaultSlots is how many tasks a worker runs at once.
const DefaultSlots = 16

// The values of --runner.
const (
	RunnerKubernetes = "kubernetes"
	RunnerProcess    = "process"
)

// ErrInterpreterBesideTasks refuses a standalone that keeps DAG files from its credentials, but not tasks.
var ErrInterpreterBesideTasks = errors.New(
	"--interpreter needs --runner kubernetes, since local tasks would run beside the credentials all the same")

// Runner is the flags that say how a worker runs its tasks.
type Runner struct {
	Cluster      kjob.Config
	Environment  worker.Environment
	IgnoreImages bool
	StopTimeout  time.Duration

	kind        cmdline.Choice
	taskEnv     []string
	podTemplate string
	// ownURL is a standalone's own web, if pods can reach it.
	ownURL string
	// flagsOf holds, for each runner, the flags that the other runner has no use for.
	flagsOf map[string]*pflag.FlagSet
}

// AddIgnoreImages adds --ignore-images alone, for a command that always runs tasks as processes.
func AddIgnoreImages(flags *pflag.FlagSet, target *bool) {
	flags.BoolVar(target, "ignore-images", false, "run the command of a task that names an image on this machine, instead of failing it")
}

// AddKubeconfig adds the flags that choose a Kubernetes cluster.
func AddKubeconfig(flags *pflag.FlagSet, cluster *kjob.Config) {
	flags.StringVar(&cluster.Kubeconfig, "kubeconfig", "", "the kubeconfig file (default: as kubectl finds it, or the pod's own account)")
	flags.StringVar(&cluster.Context, "context", "", "the kubeconfig's context")
}

// ReachKubernetes connects to a cluster, and checks that it answers.
func ReachKubernetes(ctx context.Context, cluster kjob.Config) (*kjob.Client, error) {
	client, err := kjob.Connect(cluster)
	if err != nil {
		return nil, err
	}
	return client, client.Ping(ctx)
}

// Add adds the flags.
func (r *Runner) Add(flags *pflag.FlagSet, defaultKind string) {
	r.kind = cmdline.OneOf(defaultKind, RunnerKubernetes, RunnerProcess)
	flags.Var(&r.kind, "runner", "run each task as a Kubernetes Job, or as a process on this machine")

	process := pflag.NewFlagSet(RunnerProcess, pflag.ContinueOnError)
	AddIgnoreImages(process, &r.IgnoreImages)
	cmdline.DurationVar(process, &r.StopTimeout, "stop-timeout", 10*time.Second,
		"how long running processes may take to finish when Medusa is told to stop")

	jobs := pflag.NewFlagSet(RunnerKubernetes, pflag.ContinueOnError)
	e := &r.Environment
	AddKubeconfig(jobs, &r.Cluster)
	jobs.StringVar(&r.Cluster.Namespace, "namespace", "", "the namespace of the Jobs (default: the context's)")
	jobs.StringVar(&e.DefaultImage, "default-image", "", "the image of tasks that name none; Python tasks need python3 in it")
	jobs.StringVar(&e.ServiceAccount, "service-account", "", "the service account of the Jobs")
	jobs.StringVar(&e.CPU, "cpu", "", "the CPU of a Job that asks for none, such as 500m")
	jobs.StringVar(&e.Memory, "memory", "", "the memory of a Job that asks for none, such as 1Gi")
	jobs.StringVar(&e.DefaultRequests.CPU, "cpu-request", "", "the CPU request of each container that would have none, with no limit")
	jobs.StringVar(&e.DefaultRequests.Memory, "memory-request", "", "the memory request of each container that would have none, with no limit")
	jobs.StringVar(&r.podTemplate, "pod-template", "",
		"a file with the Pod that lies under every task's own: its security context, tolerations, labels and so on")
	jobs.StringArrayVar(&r.taskEnv, "task-env", nil,
		"a variable for every Job, as NAME=VALUE, or NAME to pass this process's own on; may be repeated")
	jobs.StringSliceVar(&e.Secrets, "task-secret", nil, "a Secret whose keys become variables of every Job")
	jobs.StringSliceVar(&e.PullSecrets, "image-pull-secret", nil, "a Secret for pulling images")
	jobs.StringSliceVar(&e.OtherNamespaces, "allow-namespace", nil, "another namespace that a task may ask for")
	jobs.StringSliceVar(&e.OtherServiceAccounts, "allow-service-account", nil, "another service account that a task may ask for")
	jobs.StringSliceVar(&e.Privileges, "allow-pod", nil, "what a task's pod may have of its node: "+strings.Join(worker.Privileges, ", "))
	jobs.StringVar(&e.XComImage, "xcom-image", "",
		"an image with a shell, which reads a pod's /airflow/xcom/return.json (default: --default-image, or else the pod's own)")
	jobs.StringVar(&e.CodeImage, "code-image", "",
		"an image with python3, which fetches the DAG folder for a command that names it (default: --default-image, or else the pod's own)")
	cmdline.DurationVar(jobs, &e.StartTimeout, "start-timeout", kjob.DefaultStartTimeout, "how long a Job's container may take to start")
	jobs.IntVar(&e.WarmPods, "warm-pods", 0,
		"how many long-lived pods may run Python and shell tasks as processes, which start in milliseconds (default: a Job for each task)")
	jobs.StringVar(&e.TaskAPI, "url", "", "the web's address as pods reach it, which Python tasks and commands that name the DAG folder need")

	r.flagsOf = map[string]*pflag.FlagSet{RunnerProcess: process, RunnerKubernetes: jobs}
	flags.AddFlagSet(process)
	flags.AddFlagSet(jobs)
}

// OnKubernetes reports whether tasks run as Jobs.
func (r *Runner) OnKubernetes() bool { return r.kind.Value == RunnerKubernetes }

// GivenFor names the flags that are set and that only one kind of runner uses.
// It leaves out --url, which all of a cluster's processes are often given.
func (r *Runner) GivenFor(kind string) (names []string) {
	r.flagsOf[kind].VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Name != "url" {
			names = append(names, flag.Name)
		}
	})
	return names
}

// WarnOfUnused logs each flag that is set for the runner which was not chosen.
func (r *Runner) WarnOfUnused(logger *slog.Logger) {
	other := RunnerKubernetes
	if r.OnKubernetes() {
		other = RunnerProcess
	}
	for _, name := range r.GivenFor(other) {
		logger.Warn(fmt.Sprintf("--%s has no effect without --runner %s", name, other))
	}
}

// DefaultURLTo lets the address at which a standalone's web listens stand in for --url, if pods can reach that address.
func (r *Runner) DefaultURLTo(listening *net.TCPAddr) {
	if listening.IP.IsGlobalUnicast() {
		r.ownURL = "http://" + listening.String()
	}
}

// JobEnvironment gives the environment that the flags describe, checked. Its namespace is empty unless one was named.
// Its TaskAPI is empty unless there is an address that pods can use.
func (r *Runner) JobEnvironment() (environment worker.Environment, err error) {
	environment = r.Environment
	environment.Namespace = r.Cluster.Namespace
	environment.Env, err = r.TaskVariables()
	if err != nil {
		return environment, err
	}
	onHostNetwork := false
	if r.podTemplate != "" {
		text, err := os.ReadFile(r.podTemplate)
		if err != nil {
			return environment, fmt.Errorf("--pod-template: %w", err)
		}
		if err := environment.SetPodTemplate(text); err != nil {
			return environment, fmt.Errorf("--pod-template %s: %w", r.podTemplate, err)
		}
		onHostNetwork = hasHostNetwork(text)
	}
	environment.TaskAPI = r.urlForPods(onHostNetwork)
	return environment, environment.Validate()
}

func hasHostNetwork(podTemplate []byte) bool {
	template, err := kjob.ParseTemplate(podTemplate)
	return err == nil && template.Spec.HostNetwork
}

// urlForPods passes over a loopback address, which people often have in MEDUSA_URL for the commands. It would lead a pod
// to itself, unless the pod shares its node's network.
func (r *Runner) urlForPods(onHostNetwork bool) string {
	given := strings.TrimRight(r.Environment.TaskAPI, "/")
	if cmdline.IsLoopbackURL(given) && !onHostNetwork {
		return r.ownURL
	}
	return cmp.Or(given, r.ownURL)
}

// TaskVariables gives the variables that --task-env names.
func (r *Runner) TaskVariables() (map[string]string, error) {
	variables := map[string]string{}
	for _, entry := range r.taskEnv {
		name, value, found := strings.Cut(entry, "=")
		if !found {
			value, found = os.LookupEnv(name)
		}
		if !found {
			return nil, fmt.Errorf("--task-env %s: this process has no such variable; give it as %[1]s=VALUE", name)
		}
		variables[name] = value
	}
	return variables, nil
}

// QueueNames checks the values of --queue, and gives them sorted, each once.
func QueueNames(given []string) ([]string, error) {
	refusal := fmt.Errorf("--queue needs a name of 1 to %d characters", flow.MaxIDLength)
	if len(given) == 0 {
		return nil, refusal
	}
	var names []string
	for _, name := range given {
		name = strings.TrimSpace(name)
		if !flow.ValidName(name) {
			return nil, refusal
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// CheckAdvertisedIP checks the value of --advertise-ip, which may be empty.
func CheckAdvertisedIP(ip string) error {
	_, err := netip.ParseAddr(ip)
	if ip != "" && err != nil {
		return fmt.Errorf("--advertise-ip must be an IP address, not %q", ip)
	}
	return nil
}
