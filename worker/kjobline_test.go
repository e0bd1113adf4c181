package worker

import (
	"errors"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/kjob"
)

func FuzzKJobLine(f *testing.F) {
	for _, script := range []string{
		`kjob --image a --script 'echo $$ "$(date)"'`, `A=1 /bin/kjob -i "$IMAGE" -e A -s "${B:-x}" --timeout 5`, "kjob --image a -- ls ~root/*",
		"kjob {1..999999999}", "kjob " + strings.Repeat("{a,b}", 40), "kjob $((1/0)) ${A:=${A//?/$A}}", "kjob --script-file /etc/passwd", "kjob $(<x)",
		"kjob " + strings.Repeat("${A:-", 1_000_000), "kjob $((" + strings.Repeat("1+", 500_000) + "1))",
		"kjob {1..9999}" + strings.Repeat("x", 1_000_000), "kjob " + strings.Repeat("${IMAGE//?/", 20) + "x" + strings.Repeat("}", 20),
		"A=$IMAGE$IMAGE " + strings.Repeat("A=$A$A ", 60) + "kjob -i a -s b",
	} {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		line, err := parseKJobLine(script, map[string]string{"IMAGE": "an image"})
		if line == nil || err != nil {
			return
		}
		if size := len(strings.Join(line.args, "")) + len(line.env["A"]); size > maxExpandedBytes {
			t.Fatalf("the line has grown to %d bytes", size)
		}
		if spec, err := kjob.ParseArgs(line.args, nil); err == nil {
			spec.Name = "fuzz"
			_, _, err = kjob.Render(spec)
			if err != nil && !errors.Is(err, kjob.ErrRejected) {
				t.Fatalf("rendering gave %v", err)
			}
		} else if !errors.Is(err, kjob.ErrRejected) {
			t.Fatalf("the arguments gave %v", err)
		}
	})
}
