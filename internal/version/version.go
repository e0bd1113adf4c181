// Package version holds the release that a binary was built from.
package version

// Version is set at build time with -ldflags "-X github.com/medusa-scheduler/medusa/internal/version.Version=...".
var Version = "dev"
