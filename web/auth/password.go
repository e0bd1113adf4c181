package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/crypto/bcrypt"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

const maxNameBytes = 250

// HashPassword gives what is stored of a password.
func HashPassword(password string) (string, error) {
	hash, err := bcrypt.GenerateFromPassword(digest(password), bcrypt.DefaultCost)
	return string(hash), err
}

// PasswordMatches checks a password against its stored hash.
func PasswordMatches(hash, password string) bool {
	return bcrypt.CompareHashAndPassword([]byte(hash), digest(password)) == nil
}

// digest lets a password be longer than the 72 bytes that bcrypt reads.
func digest(password string) []byte {
	sum := sha256.Sum256([]byte(password))
	return base64.StdEncoding.AppendEncode(nil, sum[:])
}

// decoyHash makes the refusal of an unknown name take as long as that of a wrong password.
var decoyHash = sync.OnceValue(func() string {
	hash, _ := HashPassword(rand.Text()) // A digest is never too long.
	return hash
})

// CheckName refuses what cannot be a user's name.
func CheckName(name string) error {
	onlyDots := strings.Trim(name, ".") == "" // This is also true of an empty name.
	unclean := name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl)
	if onlyDots || unclean || len(name) > maxNameBytes {
		return flow.Invalidf("username must have 1 to %d bytes, with no control character and no space at either end", maxNameBytes)
	}
	return nil
}
