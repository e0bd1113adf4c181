package flow

import "encoding/json"

// Command is what a shell or container task runs, with every template rendered.
type Command struct {
	Script string `json:"script"`
	// Image is required of a container task with a Script, and replaces the default image of a shell task.
	Image string `json:"image,omitempty"`
	// Pod takes the place of Script and Image for a pod or Docker operator.
	Pod *Pod              `json:"pod,omitempty"`
	Env map[string]string `json:"env,omitempty"`
	// SecretEnv stays out of the Job's definition, whatever it holds.
	SecretEnv map[string]string `json:"secret_env,omitempty"`
	// ReplaceEnv keeps a local shell from inheriting the worker's variables.
	ReplaceEnv bool   `json:"replace_env,omitempty"`
	Cwd        string `json:"cwd,omitempty"`
	// Macros names each `{{ NAME }}` in Script, Env and Cwd that Go fills in for a run, such as ds. Python leaves in a
	// definition only those that need no Jinja. Stored definitions have the list under the name in the tag.
	Macros []string `json:"blanks,omitempty"`
	// CodePaths are the spellings of the DAG folder that the command names, longest first. CodeNeighbours maps those of
	// the folders beside it to their paths from the DAG folder, such as /opt/airflow/include to ../include.
	// A command with either gets the run's code, and its runner makes those paths lead there.
	CodePaths      []string          `json:"code_paths,omitempty"`
	CodeNeighbours map[string]string `json:"code_neighbours,omitempty"`
	StartTimeout   Seconds           `json:"start_timeout,omitempty"`
	SkipExitCodes  []int             `json:"skip_exit_codes,omitempty"`
	// PushOutput stores the last line of output as the XCom return_value.
	PushOutput bool `json:"push_output,omitempty"`
	// ResultFile is where the container may leave the JSON of that XCom. With MultipleOutputs, each of its
	// keys is an XCom too.
	ResultFile      string `json:"result_file,omitempty"`
	MultipleOutputs bool   `json:"multiple_outputs,omitempty"`
	// Settled is set if the Python code that leads up to the container has skipped it or returned without it.
	Settled *Settled `json:"settled,omitempty"`
}

// Pod describes a v1.Pod in layers, each laid over those before it by Airflow's rules. Task.Pod holds one too.
type Pod struct {
	// Template is the lowest layer: the text of a pod_template_file.
	Template string            `json:"template,omitempty"`
	Layers   []json.RawMessage `json:"layers,omitempty"`
}

// Settled is the end of a task that has nothing to run.
type Settled struct {
	// State is Success or Skipped.
	State   State           `json:"state"`
	Message string          `json:"message,omitempty"`
	Value   json.RawMessage `json:"value,omitempty"`
}
