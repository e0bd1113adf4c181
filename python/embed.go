// Package python holds the sources of Medusa's Python side, which the binary carries with it.
package python

import "embed"

// Sources names each depth of file, which keeps __pycache__ folders out of the binary.
//
//go:embed medusa/*.py medusa/*/*.py medusa_runtime/*.py medusa_runtime/*/*.py imitation/*/*.py imitation/*/*/*.py
var Sources embed.FS

// Fetch is the one module that a pod must have before it can fetch the others.
//
//go:embed medusa_runtime/serve/fetch.py
var Fetch string
