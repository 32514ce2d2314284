package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"hapax.dev/hapax/internal/envoyconfig"
	"hapax.dev/hapax/proxy"
)

// addEngineFlags gives cmd the flags that run and proxy share. The function that it returns reads them.
func addEngineFlags(cmd *cobra.Command) func() (proxy.Options, error) {
	var options proxy.Options
	flags, redis, logger := cmd.Flags(), addRedisFlags(cmd), addLogFlags(cmd)
	maxBuffered := resource.QuantityValue{Quantity: resource.MustParse("128Mi")}
	flags.StringVarP(&options.PolicyFile, "filename", "f", "", "policy `file`, read again when it changes")
	flags.DurationVar(&options.Lease, "lease", 15*time.Second, "how long a run counts as in progress after its proxy was last heard of")
	flags.Var(&maxBuffered, "max-buffered", "cap on the bytes of bodies in memory; each 32Ki also allows one request in flight")
	flags.IntVar(&options.MaxWaiters, "max-waiters", 1024, "cap on the duplicates that wait for a first answer")

	return func() (_ proxy.Options, err error) {
		options.Redis, options.MaxBuffered = *redis, int(maxBuffered.Value())
		if options.Lease <= 0 || options.MaxBuffered <= 0 || options.MaxWaiters <= 0 {
			return options, misuse("--lease, --max-buffered and --max-waiters must be above zero")
		}
		options.Logger, err = logger()
		return options, err
	}
}

func addLogFlags(cmd *cobra.Command) func() (*slog.Logger, error) {
	var level slog.Level
	cmd.Flags().TextVar(&level, "log-level", slog.LevelInfo, "`level`: debug (a line for each request), info, warn or error")
	format := cmd.Flags().String("log-format", "text", "text or json")
	return func() (*slog.Logger, error) {
		switch options := (&slog.HandlerOptions{Level: level}); *format {
		case "text":
			return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options)), nil
		case "json":
			return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options)), nil
		default:
			return nil, misuse("--log-format is text or json")
		}
	}
}

// systemRoots are where Linux distributions and macOS keep the public CAs. Envoy has none of its own.
var systemRoots = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}

// addEnvoyFlags gives cmd the flags that place an Envoy in front of a service.
func addEnvoyFlags(cmd *cobra.Command, defaultUpstream string) func() (envoyconfig.Address, envoyconfig.Upstream, error) {
	listen := cmd.Flags().String("listen", "127.0.0.1:8080", "`address` at which callers reach the service; :8080 is every interface")
	upstream := cmd.Flags().String("upstream", defaultUpstream, "`URL` of the service: http://, https://, or h2c:// for HTTP/2 without TLS")
	caFile := cmd.Flags().String("upstream-ca-file", "", "PEM `file` with the CA of an https service (default: the system's)")

	return func() (address envoyconfig.Address, service envoyconfig.Upstream, err error) {
		if address, err = envoyconfig.ParseAddress(*listen); err != nil {
			return address, service, misuse("--listen: %w", err)
		}
		if address.NeedsDNS() {
			return address, service, misuse("--listen takes an IP address, not a name")
		}
		if service, err = envoyconfig.ParseUpstream(*upstream); err != nil {
			return address, service, misuse("--upstream: %w", err)
		}
		service.CAFile = *caFile
		for _, file := range systemRoots {
			if _, err := os.Stat(file); err == nil {
				service.CAFile = cmp.Or(service.CAFile, file)
			}
		}
		if service.Scheme == "https" && service.CAFile == "" {
			return address, service, errors.New("found no system CAs with which to check the service: pass --upstream-ca-file")
		}
		return address, service, nil
	}
}

// readToken returns "" if there is no file.
func readToken(file string) (string, error) {
	if file == "" {
		return "", nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if !regexp.MustCompile(`^[!-$&-~]{16,}$`).MatchString(token) {
		return "", fmt.Errorf("%s must hold one word of at least 16 ASCII characters, none of them %%: make it with `openssl rand -hex 32`", file)
	}
	return token, nil
}
