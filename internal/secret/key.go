// Package secret encrypts what Medusa stores and signs what its processes send one another, all from the
// one key that they share.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
)

// SafeLength is the length below which a key could be guessed.
const SafeLength = 16

// sealFormat is the first byte of everything that Seal gives.
const sealFormat = 1

// Key is the installation's secret.
type Key struct {
	text []byte
	aead cipher.AEAD
}

// NewKey makes a Key of the text given to --secret-key.
func NewKey(text string) (*Key, error) {
	if text == "" {
		return nil, errors.New("the key is empty")
	}
	key := &Key{text: []byte(text)}
	block, err := aes.NewCipher(key.Derive("storage"))
	if err != nil {
		return nil, err
	}
	key.aead, err = cipher.NewGCMWithRandomNonce(block)
	return key, err
}

// Derive gives 32 bytes for one purpose, which say nothing about those for another.
func (k *Key) Derive(purpose string) []byte { return mac(k.text, purpose) }

// Seal encrypts and authenticates.
func (k *Key) Seal(plain []byte) []byte {
	return k.aead.Seal([]byte{sealFormat}, nil, plain, nil)
}

// Open reverses Seal.
func (k *Key) Open(sealed []byte) ([]byte, error) {
	if len(sealed) == 0 || sealed[0] != sealFormat {
		return nil, errors.New("the value is encrypted in a format that this Medusa does not know")
	}
	return k.aead.Open(nil, nil, sealed[1:], nil)
}

// Sign gives a signature that is safe in a URL or a header.
func (k *Key) Sign(purpose, message string) string {
	return base64.RawURLEncoding.EncodeToString(mac(k.Derive(purpose), message))
}

// Verify checks a signature in constant time.
func (k *Key) Verify(purpose, message, signature string) bool {
	return hmac.Equal([]byte(k.Sign(purpose, message)), []byte(signature))
}

func mac(key []byte, message string) []byte {
	hash := hmac.New(sha256.New, key)
	hash.Write([]byte(message))
	return hash.Sum(nil)
}
