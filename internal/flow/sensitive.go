package flow

import (
	"slices"
	"strings"
)

// Hidden stands for a value that must not be shown.
const Hidden = "***"

// sensitiveWords make a name sensitive wherever they stand in it.
var sensitiveWords = []string{
	"access_key", "api_key", "apikey", "authorization", "connection_string", "keyfile_dict", "passphrase", "passwd", "password",
	"private_key", "proxies", "proxy", "secret", "service_account", "token",
}

// Sensitive reports whether a name suggests that its value is a secret.
func Sensitive(name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "-", "_")
	return slices.ContainsFunc(sensitiveWords, func(word string) bool { return strings.Contains(name, word) })
}
