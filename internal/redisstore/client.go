package redisstore

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const poolSize = 64

// silenceClient stops go-redis from printing each failed dial. The breaker logs an outage once.
var silenceClient = sync.OnceFunc(logging.Disable)

// connector makes connections with whatever the credential files hold at that moment.
type connector struct {
	*Options
	address
}

func newClient(opts *Options) (redis.UniversalClient, error) {
	addr, err := parseURL(opts.URL)
	if err != nil {
		return nil, fmt.Errorf("the Redis URL: %w", err)
	}
	c := connector{opts, addr}
	if err := c.check(); err != nil {
		return nil, err
	}

	settings := c.settings()
	settings.SentinelUsername, settings.SentinelPassword, err = readCredentials(c.SentinelUsernameFile, c.SentinelPasswordFile, "", "")
	if err != nil {
		return nil, err
	}
	silenceClient()
	switch addr.topology {
	case sentinel:
		return redis.NewFailoverClient(settings.Failover()), nil
	case cluster:
		return redis.NewClusterClient(settings.Cluster()), nil
	default:
		return redis.NewClient(settings.Simple()), nil
	}
}

func (c connector) settings() *redis.UniversalOptions {
	return &redis.UniversalOptions{
		Addrs:                      c.hosts,
		MasterName:                 c.primary,
		DB:                         c.db,
		Dialer:                     c.dial,
		CredentialsProviderContext: func(context.Context) (string, string, error) { return c.credentials() },

		// Without this, go-redis ignores a context's deadline.
		ContextTimeoutEnabled: true,
		DialTimeout:           c.Timeout,
		ReadTimeout:           c.Timeout,
		WriteTimeout:          c.Timeout,
		PoolTimeout:           c.Timeout,
		DialerRetries:         1,
		MaxRetries:            2,
		MinRetryBackoff:       time.Millisecond,
		MaxRetryBackoff:       10 * time.Millisecond,
		PoolSize:              poolSize,
		PipelinePoolSize:      -1,

		// Nothing here needs RESP3, whose push messages cost a look at the socket for each command.
		Protocol:                 2,
		DisableIdentity:          true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
}

// check finds at the start what would otherwise fail every connection, or be ignored.
func (c connector) check() error {
	switch {
	case !c.tls && c.CAFile+c.CertFile+c.KeyFile != "":
		return errors.New("TLS files are given, but the Redis URL is not TLS: start it with rediss")
	case (c.CertFile == "") != (c.KeyFile == ""):
		return errors.New("a Redis client certificate and its key must be given together")
	case c.topology != sentinel && c.SentinelUsernameFile+c.SentinelPasswordFile != "":
		return errors.New("credentials for Sentinel are given, but the Redis URL does not start with redis+sentinel:// or rediss+sentinel://")
	}
	if _, _, err := c.credentials(); err != nil {
		return err
	}
	_, err := c.tlsConfig()
	return err
}

func (c connector) dial(ctx context.Context, _, host string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: c.Timeout}
	if !c.tls {
		return dialer.DialContext(ctx, c.network, host)
	}
	config, err := c.tlsConfig()
	if err != nil {
		return nil, err
	}
	return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, c.network, host)
}

func (c connector) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		pem, err := os.ReadFile(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("the Redis CA: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("the Redis CA: %s holds no PEM certificate", c.CAFile)
		}
	}
	if c.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("the Redis client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

func (c connector) credentials() (username, password string, err error) {
	password, _ = c.user.Password()
	return readCredentials(c.UsernameFile, c.PasswordFile, c.user.Username(), password)
}

func readCredentials(usernameFile, passwordFile, username, password string) (_, _ string, err error) {
	if usernameFile != "" {
		if username, err = readText(usernameFile); err != nil {
			return "", "", fmt.Errorf("the Redis user: %w", err)
		}
	}
	if passwordFile != "" {
		if password, err = readText(passwordFile); err != nil {
			return "", "", fmt.Errorf("the Redis password: %w", err)
		}
	}
	return username, password, nil
}

// readText leaves out what an editor adds: a byte order mark and the last line's ending.
func readText(path string) (string, error) {
	content, err := os.ReadFile(path)
	return strings.TrimRight(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n"), err
}
