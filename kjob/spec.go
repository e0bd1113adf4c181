package kjob

import (
	"fmt"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// MaxScriptSize is the most bytes that a script and the values of SecretEnv may hold together.
	MaxScriptSize = 1_000_000
	// DefaultStartTimeout is how long a container may take to start, unless told otherwise.
	DefaultStartTimeout = 10 * time.Minute

	// DefaultKeptLog is how much of its log a pod keeps, unless told otherwise.
	DefaultKeptLog = 1 << 30

	// maxArgument is Linux's limit on one argument or one NAME=value.
	maxArgument = 128<<10 - 1
)

// Shell is the program that runs a script. It is given -c and the script, or the path of the script's file.
type Shell string

const (
	// Sh is the default shell.
	Sh Shell = "/bin/sh"
	// BashOrSh is bash where the image has it, and /bin/sh elsewhere.
	BashOrSh Shell = "auto"
)

// Spec describes a Job. Image and Script are enough. Text reaches the container byte for byte.
type Spec struct {
	// Name is the Job's name; see [JobName]. [Client.Start] and [Client.Run] make one up if it is empty.
	Name string
	// Namespace defaults to the pod template's, then to the client's.
	Namespace string
	Image     string

	Script string
	Shell  Shell
	// SecretScript keeps the script out of the Job's definition, in a Secret that the Job owns.
	SecretScript bool
	// Command is a program and its arguments, run with no shell in place of Script.
	Command    []string
	WorkingDir string

	Env map[string]string
	// SecretEnv holds variables that travel in a Secret that the Job owns.
	SecretEnv map[string]string
	// Concealed are texts that travel in that Secret too, wherever a container's command, arguments or variables hold them.
	Concealed []string
	// Secrets refers to Secrets that exist in the namespace.
	Secrets []SecretRef

	// CPU ("500m") and Memory ("1Gi") are each both the request and the limit.
	CPU, Memory string
	// DefaultRequests go to each container that has neither a request nor a limit, and would get none from a LimitRange.
	DefaultRequests Requests

	ServiceAccount string
	PullSecrets    []string
	// PullPolicy is Always, IfNotPresent or Never. By default an image with no tag or with :latest is always pulled.
	PullPolicy string

	// Labels and Annotations go on both the Job and its pod.
	Labels, Annotations map[string]string

	// Timeout limits the run, from the container's start; zero is no limit. A follower enforces it.
	// With nobody following, the node ends the pod after StartTimeout plus Timeout.
	Timeout time.Duration
	// StartTimeout limits the wait for the container to start; zero is [DefaultStartTimeout].
	StartTimeout time.Duration

	// KeptLog is how many bytes from the end of its log the pod keeps on its node's disk, to fill the gaps that the node's
	// rotation leaves. Zero is [DefaultKeptLog]. It is never more than a quarter of the container's ephemeral storage.
	// Only a container whose program is a shell keeps its log.
	KeptLog int64

	// PodTemplate is the YAML or JSON of a Pod, PodTemplate or Job to start from. The other fields override it.
	// Its main container is the one that MainContainer names ("main" by default), or else the first,
	// and keeps its own command if Script and Command are empty.
	PodTemplate   []byte
	MainContainer string

	// ResultFile is a file, in a folder of its own, that the container may write and [Client.Result] gives.
	// A sidecar reads it, in ResultImage or else the main image, which must have sh, head, base64 and tr.
	ResultFile, ResultImage string
	Setup                   *Setup
}

// Requests are amounts such as "100m" and "128Mi". An empty one is left out.
type Requests struct{ CPU, Memory string }

// SecretRef gives the container an existing Secret. With Name alone, every key becomes a variable.
type SecretRef struct {
	Name string
	// Key and Env put one key in one variable.
	Key, Env string
	// MountPath mounts the Secret as a folder with a file for each key.
	MountPath string
}

// validate refuses what would otherwise fail late and obscurely, on the node.
func (s Spec) validate() error {
	if problems := validation.IsDNS1123Subdomain(s.Name); len(problems) > 0 || len(s.Name) > maxName {
		return rejectf("%q cannot name a Job: use at most %d lower-case letters, digits and inner dashes", s.Name, maxName)
	}
	if s.Namespace != "" && len(validation.IsDNS1123Label(s.Namespace)) > 0 {
		return rejectf("%q cannot name a namespace: use lower-case letters, digits and inner dashes", s.Namespace)
	}
	if s.ResultFile != "" && (!path.IsAbs(s.ResultFile) || path.Dir(s.ResultFile) == "/") {
		return rejectf("%q cannot be the result file: give an absolute path in a folder of its own", s.ResultFile)
	}
	if s.Timeout < 0 || s.StartTimeout < 0 {
		return rejectf("a timeout cannot be negative")
	}
	for _, check := range []func() error{s.validateProgram, s.validateEnv, s.validateSecrets, s.validateMetadata} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (s Spec) validateProgram() error {
	size := len(s.Script)
	for _, value := range s.SecretEnv {
		size += len(value)
	}
	switch {
	case s.Script != "" && len(s.Command) > 0:
		return rejectf("give a script or a command, not both")
	case s.Script == "" && len(s.Command) == 0 && len(s.PodTemplate) == 0:
		return rejectf("there is nothing to run: give a script or a command")
	case size > MaxScriptSize:
		return rejectf("the script and secret values pass the limit of %d bytes: put large content in the image or a volume", MaxScriptSize)
	case strings.ContainsRune(s.Script, 0):
		return rejectf("the script holds a NUL byte, which a shell cannot read: save it as UTF-8 text")
	}
	for i, argument := range s.Command {
		if err := checkArgument(fmt.Sprintf("word %d of the command", i+1), argument); err != nil {
			return err
		}
	}
	return nil
}

func (s Spec) validateEnv() error {
	for _, env := range []map[string]string{s.Env, s.SecretEnv} {
		for name, value := range env {
			if len(validation.IsRelaxedEnvVarName(name)) > 0 {
				return rejectf("%q cannot name a variable: use printable ASCII characters other than =", name)
			}
			if err := checkArgument("the variable "+name, name+"="+value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s Spec) validateSecrets() error {
	for _, ref := range s.Secrets {
		switch {
		case len(validation.IsDNS1123Subdomain(ref.Name)) > 0:
			return rejectf("%q cannot name a Secret: use lower-case letters, digits, dots and dashes", ref.Name)
		case (ref.Key == "") != (ref.Env == ""), ref.Key != "" && ref.MountPath != "":
			return rejectf("the Secret %s needs both a key and a variable, or a folder, or none of them", ref.Name)
		}
	}
	return nil
}

func (s Spec) validateMetadata() error {
	for key, value := range s.Labels {
		if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(problems) > 0 {
			return rejectf("the label %s=%s is not valid: %s", key, value, problems[0])
		}
	}
	for _, metadata := range []map[string]string{s.Labels, s.Annotations} {
		for key := range metadata {
			if strings.HasPrefix(key, ownPrefix) {
				return rejectf("%s: labels and annotations that begin with %s are kjob's own", key, ownPrefix)
			}
		}
	}
	return nil
}

func checkArgument(what, text string) error {
	switch {
	case len(text) > maxArgument:
		return rejectf("%s has %d bytes, and Linux allows %d", what, len(text), maxArgument)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return rejectf("%s is not UTF-8 text, which Kubernetes requires: encode it, with base64 for one", what)
	}
	return nil
}
