package flow

// Command is what a shell or container task runs, with every template rendered.
type Command struct {
	Script string `json:"script"`
	// Image is required of a container task, and replaces the default image of a shell task.
	Image string            `json:"image,omitempty"`
	Env   map[string]string `json:"env,omitempty"`
	// ReplaceEnv keeps a local shell from inheriting the worker's variables.
	ReplaceEnv    bool   `json:"replace_env,omitempty"`
	Cwd           string `json:"cwd,omitempty"`
	SkipExitCodes []int  `json:"skip_exit_codes,omitempty"`
	// PushOutput stores the last line of output as the XCom return_value.
	PushOutput bool `json:"push_output,omitempty"`
}
