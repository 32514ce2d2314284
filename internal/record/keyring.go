package record

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	secretSize = 32
	// sealOverhead covers the longest key id, the nonce and the tag.
	sealOverhead = 64
)

var keyID = regexp.MustCompile(`^[A-Za-z0-9._-]{1,32}$`)

// Keyring holds the keys that stored answers are encrypted with. A nil one encrypts nothing.
type Keyring struct {
	current string
	secrets map[string][]byte
}

// ParseKeyring reads lines of ID:BASE64, skipping blank ones and comments. The first key encrypts, and all decrypt.
func ParseKeyring(text string) (*Keyring, error) {
	k := &Keyring{secrets: map[string][]byte{}}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if err := k.add(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if k.current == "" {
		return nil, errors.New("it holds no key")
	}
	return k, nil
}

func (k *Keyring) add(line string) error {
	id, encoded, found := strings.Cut(line, ":")
	if !found || !keyID.MatchString(id) {
		return errors.New("write ID:KEY, where ID is 1 to 32 letters, digits, dots, dashes or underscores")
	}
	secret, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
	if err != nil || len(secret) != secretSize {
		return errors.New("the key must be 32 bytes in base64, as `openssl rand -base64 32` prints")
	}
	if k.secrets[id] != nil {
		return fmt.Errorf("the id %q is used twice", id)
	}
	if k.current == "" {
		k.current = id
	}
	k.secrets[id] = secret
	return nil
}

func (k *Keyring) overhead() int {
	if k == nil {
		return 0
	}
	return sealOverhead
}

// appendSealed appends a key id, empty for none, and the message. Encryption also authenticates details.
func (k *Keyring) appendSealed(details []byte, redisKey string, message []byte) []byte {
	if k == nil {
		return append(appendField(details, ""), message...)
	}
	return recordCipher(k.secrets[k.current], redisKey).Seal(appendField(details, k.current), nil, message, slices.Clone(details))
}

func (k *Keyring) open(details []byte, redisKey string, sealed []byte) ([]byte, error) {
	r := reader{rest: sealed}
	id := r.field()
	if id == "" {
		return r.rest, nil
	}
	if k == nil || k.secrets[id] == nil {
		return nil, fmt.Errorf("%w: its answer is encrypted with key %q, which is not in the encryption keys file", ErrUnreadable, id)
	}
	message, err := recordCipher(k.secrets[id], redisKey).Open(nil, nil, r.rest, details)
	if err != nil {
		return nil, fmt.Errorf("%w: key %q does not decrypt its answer", ErrUnreadable, id)
	}
	return message, nil
}

// recordCipher derives a key for one record. That binds the answer to its Redis key, and lifts GCM's limit of 2^32
// random nonces, which a busy service would reach in weeks.
func recordCipher(secret []byte, redisKey string) cipher.AEAD {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(redisKey))
	// Neither call fails for a 32-byte key.
	block, _ := aes.NewCipher(mac.Sum(nil))
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
