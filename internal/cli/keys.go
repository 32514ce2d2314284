package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/redisstore"
)

var spaceName = regexp.MustCompile(`^[-a-z0-9.]+$`)

func newKeysCommand() *cobra.Command {
	return newGroupCommand("keys", "Look at records, and settle or erase them",
		newKeysGetCommand(), newKeysListCommand(), newKeysReleaseCommand(), newKeysResolveCommand(), newKeysEraseCommand())
}

// keyspaceFlags are those of every command that works on one keyspace.
type keyspaceFlags struct {
	redis  *redisstore.Options
	output *outputFormat
	space  record.Space
	scope  []string
}

func addKeyspaceFlags(cmd *cobra.Command) *keyspaceFlags {
	f := &keyspaceFlags{redis: addRedisFlags(cmd), output: addOutputFlag(cmd)}
	flags := cmd.Flags()
	flags.StringVarP(&f.space.Namespace, "namespace", "n", "default", "the policy's namespace")
	flags.StringVar(&f.space.Keyspace, "keyspace", "", "the policy's keyspace, which is its name unless it sets one")
	flags.StringArrayVar(&f.scope, "scope", nil, "the caller's `value` for each entry of the policy's scope, in order")
	cobra.CheckErr(cmd.MarkFlagRequired("keyspace"))
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	for _, name := range []string{"namespace", "keyspace", "scope"} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions))
	}
	return f
}

func (f *keyspaceFlags) addObservedFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.space.Observed, "observed", false, "read the records that Observe mode wrote")
}

// withStore makes a command's RunE out of a function that needs the store.
func (f *keyspaceFlags) withStore(run func(*cobra.Command, []string, *redisstore.Store) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if f.redis.URL == "" {
			return misuse("say where Redis is, with --redis or HAPAX_REDIS_URL")
		}
		for _, name := range []string{f.space.Namespace, f.space.Keyspace} {
			if !spaceName.MatchString(name) {
				return misuse("%q cannot be a namespace or a keyspace: those hold lower-case letters, digits, dots and dashes", name)
			}
		}
		store, err := redisstore.Open(*f.redis)
		if err != nil {
			return misuseError{err}
		}
		defer store.Close()
		return run(cmd, args, store)
	}
}

// inScope is true of every record if no --scope was given.
func (f *keyspaceFlags) inScope(digest string) bool {
	return len(f.scope) == 0 || digest == fmt.Sprintf("%x", f.space.ScopeDigest(f.scope))
}

// recordFlags pick one record: by its key and scope, or by the name that lists give it.
type recordFlags struct {
	*keyspaceFlags
	name string
}

func addRecordFlags(cmd *cobra.Command) *recordFlags {
	f := &recordFlags{keyspaceFlags: addKeyspaceFlags(cmd)}
	cmd.Flags().StringVar(&f.name, "record", "", "the record's `name` from 'keys list' or 'failures', in place of KEY and --scope")
	cmd.MarkFlagsMutuallyExclusive("record", "scope")
	cmd.Args = cobra.MaximumNArgs(1)
	return f
}

func (f *recordFlags) find(ctx context.Context, store *redisstore.Store, args []string) (*redisstore.Snapshot, error) {
	if (len(args) == 1) == (f.name != "") {
		return nil, misuse("give either a KEY or --record")
	}
	name := f.name
	if name == "" {
		name = record.NameIn(record.ID{Space: f.space, Scope: f.scope, Key: args[0]}.RedisKey())
	}

	snap, err := store.Get(ctx, f.space, name)
	switch {
	case errors.Is(err, redisstore.ErrNotFound):
		return nil, f.notFound(args)
	case errors.Is(err, record.ErrUnreadable):
		return nil, fmt.Errorf("%s: %w", printable(snap.RedisKey()), err)
	}
	return snap, err
}

func (f *recordFlags) notFound(args []string) error {
	var text strings.Builder
	fmt.Fprintf(&text, "no such record in keyspace %s of namespace %s", f.space.Keyspace, f.space.Namespace)
	if len(args) == 1 {
		text.WriteString("\nA key belongs to one caller, so --scope must match. To look among all callers, use 'hapax keys list --key KEY'")
	}
	return errors.New(text.String())
}
