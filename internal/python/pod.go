package python

import (
	"context"
	"fmt"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	library "github.com/medusa-scheduler/medusa/python"
)

// PodNotStarted is the termination message of a pod that failed before its task began, through no fault of the task.
const PodNotStarted = "medusa: not started"

// FetchProgram is the source of the program that fetches a pod's code and its runtime. It describes its own arguments.
var FetchProgram = library.Fetch

// PodScript is for /bin/sh -c, and runs one Python task in an image that has only python3. It needs
// MEDUSA_TASK_URL, MEDUSA_TASK_TOKEN and the run's code in MEDUSA_TASK_FOLDER. If MEDUSA_TASK_CODE names a folder,
// it first fetches the code into that. It fetches Runtime from the task API, and leaves the rest to that.
//
// The imports make little garbage, so the collector is off until the runtime has started.
var PodScript = podStart + `sys.dont_write_bytecode = True
import gc
gc.disable()
from medusa_runtime.serve.pod import main
main(url, token, home)
' "$medusa_home"`

// ResidentScript is like PodScript, for a resident pod. That dials the task API, which passes it on to its worker.
var ResidentScript = podStart + `from medusa_runtime.serve.resident import main
main(url, token, home)
' "$medusa_home"`

// podStart fetches in an interpreter of its own, because the image's .pth files and PYTHONPATH may lead into the code,
// and Python follows them only as it starts.
var podStart = `command -v python3 >/dev/null || { echo "This is a Python task, and its image has no python3." >&2; exit 127; }
medusa_home=$(cd / && python3 -S -c ` + shellQuote(FetchProgram) + ` "${MEDUSA_TASK_CODE-}" '` + PodNotStarted + `' runtime) || exit
unset MEDUSA_TASK_CODE MEDUSA_RUNTIME_HOME
PYTHONHASHSEED=0 exec python3 -c '
import sys
if sys.version_info < (3, 9): sys.exit("A Python task needs Python 3.9 or later, and its image has %d.%d." % sys.version_info[:2])
sys.path[:] = [p for p in sys.path if p]
import os, signal
signal.signal(signal.SIGTERM, lambda *_: os._exit(143))
url, token = os.environ.pop("MEDUSA_TASK_URL").rstrip("/") + "/task/v1/", os.environ.pop("MEDUSA_TASK_TOKEN")
home = sys.argv.pop()
sys.path[:] = [home + "/lib"] + sys.path + [home + "/vendor", home + "/vendor/zones.zip"]
`

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Runtime gives runtime.zip: our packages under lib, and the pure-Python files of Jinja2, pendulum and
// what they need under vendor. The usual modules also come compiled, for a pod with this version of Python.
// The same installation always gives the same bytes. Do not change them.
func (in *Interpreter) Runtime(ctx context.Context) ([]byte, error) {
	in.runtimeMu.Lock()
	defer in.runtimeMu.Unlock()
	if in.runtimeZip != nil {
		return in.runtimeZip, nil
	}
	var archive []byte
	conv := &conversation{request: request{Op: "bundle", Loading: flow.Loading{Placeholders: in.loadsOnBuiltin}}}
	problem, err := in.evaluate(ctx, conv, Limits{}, &archive)
	if err != nil {
		return nil, err
	}
	if problem != nil {
		return nil, fmt.Errorf("build runtime.zip: %s", problem.Message)
	}
	in.runtimeZip = archive
	return archive, nil
}
