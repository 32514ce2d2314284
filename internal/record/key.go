package record

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"
)

const keyDigestSize = 24

// Prefix starts the Redis key of every record in the space, and no other key.
func (s Space) Prefix() string {
	if s.Observed {
		return "hapax:observed:v1:" + s.Namespace + ":" + s.Keyspace + ":"
	}
	return "hapax:v1:" + s.Namespace + ":" + s.Keyspace + ":"
}

// EventsKey is the Redis key of the space's failed_events stream.
func (s Space) EventsKey() string {
	return "hapax:failed_events:" + s.Namespace + ":" + s.Keyspace
}

// ScopeDigest stands for one caller in the space's records, which never hold the scope's values.
func (s Space) ScopeDigest(scope []string) [16]byte {
	sum := sha256.Sum256(s.appendScope(append(make([]byte, 0, 256), 's'), scope))
	return [16]byte(sum[:])
}

// RedisKey is where the record is stored. Nothing that a caller sent appears in it, so none can pick a Cluster slot.
func (id ID) RedisKey() string {
	sum := sha256.Sum256(appendField(id.appendScope(append(make([]byte, 0, 256), 'k'), id.Scope), id.Key))
	return id.Prefix() + base64.RawURLEncoding.EncodeToString(sum[:keyDigestSize])
}

// NameIn returns the part of a record's Redis key that follows its space's prefix.
func NameIn(redisKey string) string { return redisKey[strings.LastIndexByte(redisKey, ':')+1:] }

func (s Space) appendScope(b []byte, scope []string) []byte {
	b = appendField(appendField(b, s.Namespace), s.Keyspace)
	b = appendCount(b, len(scope))
	for _, value := range scope {
		b = appendField(b, value)
	}
	return b
}
