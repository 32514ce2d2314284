package cli

import (
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"hapax.dev/hapax/internal/redisstore"
)

// addRedisFlags gives cmd the flags that reach Redis. Each falls back on a variable, so that a command run inside a
// proxy's pod needs none. The variables' values are not the flags' defaults, which --help would print.
func addRedisFlags(cmd *cobra.Command) *redisstore.Options {
	opts, flags := new(redisstore.Options), cmd.Flags()
	for _, f := range []struct {
		value                 *string
		name, variable, usage string
	}{
		{&opts.URL, "redis", "HAPAX_REDIS_URL", "`URL`: redis://HOST, redis+sentinel://HOST,.../PRIMARY or redis+cluster://HOST,...; rediss for TLS"},
		{&opts.UsernameFile, "redis-username-file", "HAPAX_REDIS_USERNAME_FILE", "`file` with the Redis user"},
		{&opts.PasswordFile, "redis-password-file", "HAPAX_REDIS_PASSWORD_FILE", "`file` with the Redis password"},
		{&opts.CAFile, "redis-ca-file", "HAPAX_REDIS_CA_FILE", "PEM `file` with the CA of Redis's certificate"},
		{&opts.CertFile, "redis-cert-file", "HAPAX_REDIS_CERT_FILE", "PEM `file` with a client certificate for Redis"},
		{&opts.KeyFile, "redis-key-file", "HAPAX_REDIS_KEY_FILE", "PEM `file` with that certificate's key"},
		{&opts.SentinelUsernameFile, "redis-sentinel-username-file", "HAPAX_REDIS_SENTINEL_USERNAME_FILE", "`file` with the user of the Sentinels"},
		{&opts.SentinelPasswordFile, "redis-sentinel-password-file", "HAPAX_REDIS_SENTINEL_PASSWORD_FILE", "`file` with the password of the Sentinels"},
		{&opts.EncryptionKeysFile, "encryption-keys-file", "HAPAX_ENCRYPTION_KEYS_FILE", "`file` of ID:BASE64 lines; the first key encrypts stored answers"},
	} {
		flags.StringVar(f.value, f.name, "", f.usage+" [$"+f.variable+"]")
		*f.value = os.Getenv(f.variable)
	}

	flags.IntVar(&opts.MinReplicas, "redis-min-replicas", 0, "replicas that must acknowledge a claim before its request runs [$HAPAX_REDIS_MIN_REPLICAS]")
	numberFromEnv(&opts.MinReplicas, "HAPAX_REDIS_MIN_REPLICAS", strconv.Atoi)
	flags.DurationVar(&opts.Timeout, "redis-timeout", redisstore.DefaultTimeout, "limit on each step in Redis [$HAPAX_REDIS_TIMEOUT]")
	numberFromEnv(&opts.Timeout, "HAPAX_REDIS_TIMEOUT", time.ParseDuration)
	return opts
}

// numberFromEnv turns what it cannot parse into -1, which redisstore.Open refuses unless a flag replaces it.
func numberFromEnv[T int | time.Duration](value *T, variable string, parse func(string) (T, error)) {
	if text := os.Getenv(variable); text != "" {
		var err error
		if *value, err = parse(text); err != nil {
			*value = -1
		}
	}
}
