// Command medusa runs Apache Airflow DAG files, with every task a Kubernetes Job.
package main

import (
	"os"

	"github.com/medusa-scheduler/medusa/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
