package redisstore

import (
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"hapax.dev/hapax/internal/record"
)

const keysReloadInterval = time.Second

// keysFile follows a file of encryption keys. After a bad edit, the last good keys stay in use.
type keysFile struct {
	path   string
	ring   atomic.Pointer[record.Keyring]
	closed chan struct{}
}

func openKeysFile(path string, log *slog.Logger) (*keysFile, error) {
	f := &keysFile{path: path, closed: make(chan struct{})}
	if path == "" {
		return f, nil
	}
	if err := f.load(); err != nil {
		return nil, err
	}
	go f.follow(log)
	return f, nil
}

// current is nil if encryption is off.
func (f *keysFile) current() *record.Keyring { return f.ring.Load() }

func (f *keysFile) close() { close(f.closed) }

func (f *keysFile) load() error {
	text, err := readText(f.path)
	if err != nil {
		return fmt.Errorf("the encryption keys: %w", err)
	}
	ring, err := record.ParseKeyring(text)
	if err != nil {
		return fmt.Errorf("the encryption keys in %s: %w", f.path, err)
	}
	f.ring.Store(ring)
	return nil
}

func (f *keysFile) follow(log *slog.Logger) {
	for failing := false; ; {
		select {
		case <-f.closed:
			return
		case <-time.After(keysReloadInterval):
		}
		err := f.load()
		if err != nil && !failing {
			log.Error("Keeping the last good encryption keys", "error", err)
		}
		failing = err != nil
	}
}
