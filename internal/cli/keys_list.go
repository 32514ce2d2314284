package cli

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hapax.dev/hapax/internal/redisstore"
)

const (
	stateUnknown         = "unknown"
	scanProgressInterval = 2 * time.Second
)

var (
	listedStates = []string{"processing", "completed", "failed", stateUnknown}
	errListFull  = errors.New("the limit is reached")
)

type keysList struct {
	*keyspaceFlags
	states     []string
	route, key string
	limit      int
}

func newKeysListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the records of a keyspace",
		Long: "List the records of a keyspace, oldest first. It reads all of them, on every node.\n" +
			"The state 'unknown' picks the FAILED records that have no answer, among them runs whose proxy died unnoticed.",
		Example: "  hapax keys list -n shop --keyspace wallet --state unknown",
		Args:    cobra.NoArgs,
	}
	l := &keysList{keyspaceFlags: addKeyspaceFlags(cmd)}
	l.addObservedFlag(cmd)
	cmd.Flags().StringSliceVar(&l.states, "state", nil, "only these `states`: "+strings.Join(listedStates, ", "))
	cmd.Flags().StringVar(&l.route, "route", "", "only this route")
	cmd.Flags().StringVar(&l.key, "key", "", "only this key, of whichever caller")
	cmd.Flags().IntVar(&l.limit, "limit", 10_000, "stop after this many records; 0 for no limit")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("state", cobra.FixedCompletions(listedStates, cobra.ShellCompDirectiveNoFileComp)))
	cmd.RunE = l.withStore(l.run)
	return cmd
}

func (l *keysList) run(cmd *cobra.Command, _ []string, store *redisstore.Store) error {
	for i, state := range l.states {
		if l.states[i] = strings.ToLower(state); !slices.Contains(listedStates, l.states[i]) {
			return misuse("there is no state %q: use %s", state, strings.Join(listedStates, ", "))
		}
	}
	if l.limit < 0 {
		return misuse("--limit cannot be negative")
	}

	found := map[string]*recordView{}
	unreadable, err := l.scan(cmd, store, func(snap *redisstore.Snapshot) error {
		view := viewOfRecord(snap)
		if !l.wants(view) {
			return nil
		}
		if l.limit > 0 && len(found) == l.limit {
			return errListFull
		}
		found[view.Record] = view
		return nil
	})
	if errors.Is(err, errListFull) {
		cmd.PrintErrf("There are more than these %d records. Filter them, or raise --limit.\n", l.limit)
	} else if err != nil {
		return err
	}

	views := slices.AppendSeq([]*recordView{}, maps.Values(found))
	slices.SortFunc(views, func(a, b *recordView) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Key, b.Key)) })
	if err := l.print(cmd, views); err != nil || unreadable == 0 {
		return err
	}
	return errReported
}

func (l *keysList) wants(v *recordView) bool {
	inState := len(l.states) == 0 || slices.Contains(l.states, strings.ToLower(string(v.State))) ||
		v.unknown() && slices.Contains(l.states, stateUnknown)
	return inState && l.inScope(v.ScopeDigest) && (l.route == "" || l.route == v.Route) && (l.key == "" || l.key == v.Key)
}

func (l *keysList) print(cmd *cobra.Command, views []*recordView) error {
	switch {
	case *l.output == outputJSON:
		return printJSON(harmlessJSON{cmd.OutOrStdout()}, views)
	case len(views) == 0:
		cmd.PrintErrf("No such records in keyspace %s of namespace %s.\n", l.space.Keyspace, l.space.Namespace)
		return nil
	default:
		return printRecords(cmd.OutOrStdout(), views)
	}
}

func printRecords(w io.Writer, views []*recordView) error {
	table := newRecordTable(w)
	table.row("CREATED", "KEY", "STATE", "OUTCOME", "ROUTE", "RECORD")
	for _, v := range views {
		table.row(timeCell(v.Created), v.Key, string(v.State), v.outcome(), v.Route, v.Record)
	}
	return table.Flush()
}

// scan visits the readable records. It names the others, and shows its progress, on standard error.
func (f *keyspaceFlags) scan(cmd *cobra.Command, store *redisstore.Store, visit func(*redisstore.Snapshot) error) (unreadable int, err error) {
	read, reported := 0, time.Now()
	err = store.Scan(cmd.Context(), f.space, func(snap *redisstore.Snapshot) error {
		if read++; time.Since(reported) >= scanProgressInterval {
			cmd.PrintErrf("Read %d records so far.\n", read)
			reported = time.Now()
		}
		if snap.Record != nil {
			return visit(snap)
		}
		unreadable++
		cmd.PrintErrf("%s: %v\n", printable(snap.RedisKey()), snap.Err)
		return nil
	})
	return unreadable, err
}
