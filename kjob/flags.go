package kjob

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// CommandLine holds the flags of the kjob command, so that the command and [ParseArgs] read them alike.
type CommandLine struct {
	// Config is what --kubeconfig, --context and --namespace say.
	Config               Config
	Detach, DryRun, Keep bool
	Quiet                bool

	flags *pflag.FlagSet
	spec  Spec

	scriptFile, podTemplate                        string
	env, envFiles, secretEnv, secrets, secretFiles []string
	labels, annotations                            []string
}

// localFlags are those that need the command's own machine or terminal, with what to do in their place.
var localFlags = []struct{ name, advice string }{
	{"script-file", "it reads a local file; use --script, or put the file in the image"},
	{"env-file", "it reads a local file; use --env or --secret"},
	{"pod-template", "it reads a local file; use KubernetesPodOperator"},
	{"kubeconfig", "the task's queue chooses the cluster"},
	{"context", "the task's queue chooses the cluster"},
	{"detach", "a task always waits for its Job"},
	{"dry-run", "a task always runs its Job"},
	{"keep", "a task's Job is removed once its result and log are stored"},
}

// NewCommandLine defines the command's flags in flags.
func NewCommandLine(flags *pflag.FlagSet) *CommandLine {
	c := &CommandLine{flags: flags}
	flags.SortFlags = false
	flags.StringVarP(&c.spec.Image, "image", "i", "", "container `IMAGE` to run in")
	flags.StringVarP(&c.spec.Script, "script", "s", "", "shell `SCRIPT` to run")
	flags.StringVarP(&c.scriptFile, "script-file", "f", "", "read the script from `FILE`, or from stdin if it is -")
	flags.StringVar((*string)(&c.spec.Shell), "shell", "",
		"`PROGRAM` that runs the script; \"auto\" is bash if the image has it (default /bin/sh)")
	flags.StringVarP(&c.spec.WorkingDir, "workdir", "w", "", "`FOLDER` to run in")
	flags.StringArrayVarP(&c.env, "env", "e", nil, "set `NAME=VALUE`, or pass on your own NAME (repeatable)")
	flags.StringArrayVar(&c.envFiles, "env-file", nil, "set the variables in `FILE`, one NAME=VALUE to a line (repeatable)")
	flags.StringArrayVar(&c.secretEnv, "secret-env", nil, "pass on your own variable `NAME` through a Secret that the Job owns (repeatable)")
	flags.StringArrayVar(&c.secrets, "secret", nil, "set a variable for each key of `SECRET`, or just one with NAME=SECRET:KEY (repeatable)")
	flags.StringArrayVar(&c.secretFiles, "mount-secret", nil, "mount a Secret's keys as files: `SECRET:FOLDER` (repeatable)")
	flags.StringVar(&c.spec.CPU, "cpu", "", "CPU request and limit: an `AMOUNT` such as 500m or 2")
	flags.StringVar(&c.spec.Memory, "memory", "", "memory request and limit: an `AMOUNT` such as 512Mi or 2Gi")
	flags.Var((*duration)(&c.spec.Timeout), "timeout", "end the script after it has run this long, such as 90s or 2h (default none)")
	flags.Var((*duration)(&c.spec.StartTimeout), "start-timeout", "give up if the script has not started after this long (default 10m)")
	flags.StringVar(&c.spec.ServiceAccount, "service-account", "", "`NAME` of the pod's service account")
	flags.StringArrayVar(&c.spec.PullSecrets, "pull-secret", nil, "`SECRET` that holds a registry's credentials (repeatable)")
	flags.StringVar(&c.spec.PullPolicy, "pull-policy", "", "`POLICY`: Always, IfNotPresent or Never (default Always for :latest or no tag)")
	flags.StringVar(&c.podTemplate, "pod-template", "", "start from the Pod, PodTemplate or Job in `FILE`")
	flags.StringVar(&c.spec.Name, "name", "", "the Job's `NAME` (default made up)")
	flags.StringArrayVarP(&c.labels, "label", "l", nil, "label the Job and its pod with `KEY=VALUE` (repeatable)")
	flags.StringArrayVar(&c.annotations, "annotation", nil, "annotate the Job and its pod with `KEY=VALUE` (repeatable)")
	flags.StringVarP(&c.Config.Namespace, "namespace", "n", "", "`NAMESPACE` of the Job (default the context's)")
	flags.StringVar(&c.Config.Context, "context", "", "kubeconfig `CONTEXT` (default the current one)")
	flags.StringVar(&c.Config.Kubeconfig, "kubeconfig", "", "kubeconfig `FILE` (default $KUBECONFIG, ~/.kube/config, or the pod's account)")
	flags.BoolVarP(&c.Detach, "detach", "d", false, "start the Job, print its name and leave")
	flags.BoolVar(&c.DryRun, "dry-run", false, "print the Job as YAML, with no need of a cluster")
	flags.BoolVar(&c.Keep, "keep", false, "do not remove the Job, at its end or on Ctrl-C")
	flags.BoolVarP(&c.Quiet, "quiet", "q", false, "print no progress, only the log and what went wrong")
	return c
}

// ReadEnv gives each flag that the command line left out the value of MEDUSA_<FLAG>, if that is set.
// words are the arguments that were not flags.
func (c *CommandLine) ReadEnv(words []string, lookupEnv func(string) (string, bool)) error {
	hasProgram := len(words) > 0 || c.flags.Changed("script") || c.flags.Changed("script-file")
	var unset []string
	c.flags.VisitAll(func(flag *pflag.Flag) {
		isAction := flag.Name == "help" || flag.Name == "version"
		replacesProgram := hasProgram && strings.HasPrefix(flag.Name, "script")
		if !flag.Changed && !isAction && !replacesProgram {
			unset = append(unset, flag.Name)
		}
	})
	for _, name := range unset {
		variable := "MEDUSA_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		value, _ := lookupEnv(variable)
		if value == "" {
			continue
		}
		if err := c.flags.Set(name, value); err != nil {
			return rejectf("%s: %w", variable, err)
		}
	}
	return nil
}

// ParseArgs reads the arguments that follow "kjob" in a task's command. It touches no file and no cluster,
// and refuses the flags that would. lookupEnv, which may be nil, serves --env NAME and MEDUSA_<FLAG>.
// What the arguments leave out stays empty in the Spec. Every error is an [ErrRejected].
func ParseArgs(args []string, lookupEnv func(string) (string, bool)) (Spec, error) {
	if lookupEnv == nil {
		lookupEnv = func(string) (string, bool) { return "", false }
	}
	flags := pflag.NewFlagSet("kjob", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	line := NewCommandLine(flags)
	err := flags.Parse(args)
	if errors.Is(err, pflag.ErrHelp) {
		return Spec{}, rejectf("--help cannot be used in a task: run kjob --help in a terminal")
	}
	if err != nil {
		return Spec{}, rejectf("%w", err)
	}
	for _, local := range localFlags {
		if flags.Changed(local.name) {
			return Spec{}, rejectf("--%s cannot be used in a task: %s", local.name, local.advice)
		}
	}
	if err := line.ReadEnv(flags.Args(), lookupEnv); err != nil {
		return Spec{}, err
	}
	// Variables may have named local files.
	line.scriptFile = ""
	line.podTemplate = ""
	line.envFiles = nil
	return line.Spec(flags.Args(), lookupEnv, nil)
}

// duration is a flag that also takes a bare number, as seconds.
type duration time.Duration

func (d *duration) Type() string { return "DURATION" }

func (d *duration) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	value, err := time.ParseDuration(text)
	if err != nil || value < 0 {
		return errors.New("write it like 90s, 15m or 2h")
	}
	*d = duration(value)
	return nil
}
