//go:build cluster

package secrets

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

func TestNoSecretReachesAViewerOnRealAirflow(t *testing.T) {
	home := cmp.Or(os.Getenv("MEDUSA_TEST_HOME"), filepath.Join(os.TempDir(), "medusa-test"))
	for i, name := range []string{"airflow-2", "airflow-3"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			python := "MEDUSA_PYTHON=" + filepath.Join(home, name, "bin/python3")
			plantAndSearch(t, *seed+1+uint64(i), python, "AIRFLOW_HOME="+t.TempDir(), "MEDUSA_RUNTIME=airflow")
		})
	}
}
