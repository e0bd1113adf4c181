package kjob

import (
	"cmp"
	"path"
	"strings"
)

// Spec gives the valid Spec that the parsed flags describe. words are the arguments that were not flags:
// a command, which must follow "--". readFile serves the flags that name a file.
func (c *CommandLine) Spec(words []string, lookupEnv func(string) (string, bool), readFile func(name string) ([]byte, error)) (Spec, error) {
	if len(words) > 0 && c.flags.ArgsLenAtDash() != 0 {
		return Spec{}, rejectf("unexpected argument %q: quote the whole script after --script, or put a command after --", words[0])
	}
	spec := c.spec
	spec.Namespace = c.Config.Namespace
	if len(words) > 0 {
		spec.Command = words
	}
	env, err := c.readFiles(&spec, readFile)
	if err != nil {
		return Spec{}, err
	}
	if err := c.parseLists(&spec, env, lookupEnv); err != nil {
		return Spec{}, err
	}
	if err := c.checkComplete(spec); err != nil {
		return Spec{}, err
	}
	named := spec
	named.Name = cmp.Or(spec.Name, "kjob")
	if _, _, err := Render(named); err != nil {
		return Spec{}, err
	}
	return spec, nil
}

// parseLists fills in what the repeatable flags say. fileEnv has the lines of the variable files.
func (c *CommandLine) parseLists(spec *Spec, fileEnv []string, lookupEnv func(string) (string, bool)) (err error) {
	spec.Env, err = parseVariables("--env", append(fileEnv, c.env...), lookupEnv)
	if err != nil {
		return err
	}
	spec.SecretEnv, err = parseVariables("--secret-env", c.secretEnv, lookupEnv)
	if err != nil {
		return err
	}
	spec.Labels, err = parsePairs("--label", c.labels)
	if err != nil {
		return err
	}
	spec.Annotations, err = parsePairs("--annotation", c.annotations)
	if err != nil {
		return err
	}
	spec.Secrets, err = parseSecretRefs(c.secrets, c.secretFiles)
	return err
}

// checkComplete names the flag that is missing, which Render cannot.
func (c *CommandLine) checkComplete(spec Spec) error {
	switch {
	case spec.Script == "" && (c.flags.Changed("script") || c.scriptFile != ""):
		return rejectf("the script is empty")
	case spec.Script == "" && spec.Shell != "":
		return rejectf("--shell needs --script or --script-file")
	case len(spec.PodTemplate) > 0:
		return nil
	case spec.Image == "":
		return rejectf("--image is required: kjob --image IMAGE --script SCRIPT")
	case spec.Script == "" && len(spec.Command) == 0:
		return rejectf("--script is required: kjob --image IMAGE --script SCRIPT")
	}
	return nil
}

// readFiles fills in the script and the template, and gives the lines of the variable files.
func (c *CommandLine) readFiles(spec *Spec, readFile func(string) ([]byte, error)) (env []string, err error) {
	if c.scriptFile != "" {
		if c.flags.Changed("script") {
			return nil, rejectf("give --script or --script-file, not both")
		}
		script, err := readFile(c.scriptFile)
		if err != nil {
			return nil, rejectf("--script-file: %w", err)
		}
		spec.Script = strings.TrimPrefix(string(script), "\ufeff")
	}
	if c.podTemplate != "" {
		spec.PodTemplate, err = readFile(c.podTemplate)
		if err != nil {
			return nil, rejectf("--pod-template: %w", err)
		}
		if _, err := ParseTemplate(spec.PodTemplate); err != nil {
			return nil, rejectf("%s: %w", c.podTemplate, err)
		}
	}
	for _, name := range c.envFiles {
		text, err := readFile(name)
		if err != nil {
			return nil, rejectf("--env-file: %w", err)
		}
		for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
			line = strings.TrimLeft(strings.TrimSuffix(line, "\r"), " \t")
			if line == "" || line[0] == '#' {
				continue
			}
			if variable, _, found := strings.Cut(line, "="); !found || variable == "" || strings.ContainsAny(variable, " \t") {
				return nil, rejectf("%s:%d: write each line as NAME=VALUE", name, i+1)
			}
			env = append(env, line)
		}
	}
	return env, nil
}

func parseVariables(flag string, items []string, lookupEnv func(string) (string, bool)) (map[string]string, error) {
	if len(items) == 0 {
		return nil, nil
	}
	variables := map[string]string{}
	for _, item := range items {
		name, value, found := strings.Cut(item, "=")
		if !found {
			value, found = lookupEnv(name)
			if !found {
				return nil, rejectf("%s %s: no such variable is set; export it, or write NAME=VALUE", flag, name)
			}
		}
		variables[name] = value
	}
	return variables, nil
}

func parsePairs(flag string, items []string) (map[string]string, error) {
	if len(items) == 0 {
		return nil, nil
	}
	pairs := map[string]string{}
	for _, item := range items {
		key, value, found := strings.Cut(item, "=")
		if !found || key == "" {
			return nil, rejectf("%s %s: write it as KEY=VALUE", flag, item)
		}
		pairs[key] = value
	}
	return pairs, nil
}

func parseSecretRefs(variables, mounts []string) ([]SecretRef, error) {
	var refs []SecretRef
	for _, item := range variables {
		env, source, single := strings.Cut(item, "=")
		if !single {
			refs = append(refs, SecretRef{Name: item})
			continue
		}
		name, key, _ := strings.Cut(strings.Replace(source, "/", ":", 1), ":")
		if env == "" || name == "" || key == "" {
			// What follows the = is left out, as it may be a secret value given by mistake.
			return nil, rejectf("--secret %s=...: write SECRET or NAME=SECRET:KEY; to pass a value, use --secret-env", env)
		}
		refs = append(refs, SecretRef{Name: name, Key: key, Env: env})
	}
	for _, item := range mounts {
		name, folder, _ := strings.Cut(item, ":")
		if !path.IsAbs(folder) {
			return nil, rejectf("--mount-secret %s: write it as SECRET:/FOLDER", item)
		}
		refs = append(refs, SecretRef{Name: name, MountPath: folder})
	}
	return refs, nil
}
