package kjob

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

const (
	// maxName is the limit on a label's value, and a Job's name is copied into one.
	maxName    = 63
	hashLength = 12
)

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// JobName makes a valid name from any text: what is readable of prefix, then a hash of both arguments.
// The same arguments always give the same name.
func JobName(prefix, key string) string {
	slug := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(prefix), "-"), "-")
	slug = strings.TrimRight(slug[:min(len(slug), maxName-hashLength-1)], "-")
	if slug == "" {
		slug = "kjob"
	}
	sum := sha256.Sum256([]byte(prefix + "\x00" + key))
	return slug + "-" + hex.EncodeToString(sum[:])[:hashLength]
}
