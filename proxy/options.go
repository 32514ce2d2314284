package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"time"

	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/redisstore"
)

const (
	defaultLease       = 15 * time.Second
	shortestLease      = 100 * time.Millisecond
	defaultMaxBuffered = 128 << 20
	defaultMaxWaiters  = 1024
)

// RedisOptions say where Redis is and how to use it.
type RedisOptions = redisstore.Options

// Options configure a proxy. Listen, Redis.URL, and one of PolicyFile and SnapshotsNamespace are required.
type Options struct {
	// Listen is where Envoy reaches the proxy: host:port or unix:PATH.
	Listen string
	// Advertise is this replica's ip:port as Envoy knows it. It is needed only if there is address translation between them.
	Advertise string
	// Metrics is the host:port of /metrics, /healthz and /readyz. Empty means none.
	Metrics string

	// PolicyFile is read again when it changes.
	PolicyFile string
	// Token is what Envoy must present, with PolicyFile. It may be empty only if Listen is local to the machine.
	Token string
	// SnapshotsNamespace is the operator's namespace, from which a proxy in a cluster takes its policies.
	SnapshotsNamespace string
	// SelfTestToken, if set, opens the built-in target that `helm test` calls.
	SelfTestToken string

	Redis RedisOptions
	// Lease is how long a run stays PROCESSING after its proxy was last heard of. Default: 15 s.
	Lease time.Duration
	// MaxBuffered caps the bytes of bodies in memory, and allows one request in flight for each 32 KiB. Default: 128 MiB.
	MaxBuffered int
	// MaxWaiters caps the duplicates that wait for a first answer. Default: 1,024.
	MaxWaiters int
	// DrainDelay is how long a proxy that is told to stop still takes new requests, while Envoy learns of that.
	DrainDelay time.Duration

	// Logger defaults to slog's.
	Logger *slog.Logger
}

func (o Options) withDefaults() Options {
	o.Lease = cmp.Or(o.Lease, defaultLease)
	o.MaxBuffered = cmp.Or(o.MaxBuffered, defaultMaxBuffered)
	o.MaxWaiters = cmp.Or(o.MaxWaiters, defaultMaxWaiters)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.Redis.Logger = cmp.Or(o.Redis.Logger, o.Logger)
	return o
}

func (o Options) check() error {
	switch {
	case (o.PolicyFile == "") == (o.SnapshotsNamespace == ""):
		return errors.New("give either a policy file or the operator's namespace")
	case o.PolicyFile != "" && o.Token == "" && !isLocal(o.Listen):
		return fmt.Errorf("whoever reaches %s could read and forge records: give a token, or listen on 127.0.0.1", o.Listen)
	case o.Lease < shortestLease:
		return fmt.Errorf("the lease must be at least %s", shortestLease)
	case o.MaxBuffered < policy.MaxBodySize:
		return errors.New("the cap on buffered bytes must be at least 8Mi, the size of the largest body")
	case o.MaxWaiters < 0 || o.DrainDelay < 0:
		return errors.New("the cap on waiters and the drain delay cannot be negative")
	}
	if _, err := netip.ParseAddrPort(o.Advertise); o.Advertise != "" && err != nil {
		return fmt.Errorf("the advertised address must be ip:port: %w", err)
	}
	return nil
}

func isLocal(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return strings.HasPrefix(address, "unix:") || host == "localhost" || net.ParseIP(host).IsLoopback()
}
