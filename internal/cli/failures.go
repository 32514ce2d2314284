package cli

import (
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"hapax.dev/hapax/internal/redisstore"
)

const followInterval = 500 * time.Millisecond

type failures struct {
	*keyspaceFlags
	route  string
	since  time.Duration
	follow bool
}

func newFailuresCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "failures",
		Short: "Show the runs that failed, and how people settled them",
		Long: "Show a keyspace's failed_events, oldest first: each run that failed, and each release and resolve.\n" +
			"The stream is capped and best effort. 'hapax keys list --state unknown' shows what is still to be settled.",
		Example: "  hapax failures -n shop --keyspace wallet --since 1h --follow",
		Args:    cobra.NoArgs,
	}
	f := &failures{keyspaceFlags: addKeyspaceFlags(cmd)}
	cmd.Flags().StringVar(&f.route, "route", "", "only this route")
	cmd.Flags().DurationVar(&f.since, "since", 0, "only events newer than this, such as 30m")
	cmd.Flags().BoolVarP(&f.follow, "follow", "f", false, "keep printing new events; with -o json, one object a line")
	cmd.RunE = f.withStore(f.run)
	return cmd
}

func (f *failures) run(cmd *cobra.Command, _ []string, store *redisstore.Store) error {
	if f.since < 0 {
		return misuse("--since cannot be negative")
	}
	var after string
	if f.since > 0 {
		// A stream's IDs are times.
		after = strconv.FormatInt(max(1, time.Now().Add(-f.since).UnixMilli()), 10) + "-0"
	}
	next := func() ([]redisstore.Event, error) {
		events, err := store.Events(cmd.Context(), f.space, after)
		if len(events) > 0 {
			after = events[len(events)-1].ID
		}
		return slices.DeleteFunc(events, func(e redisstore.Event) bool { return !f.inScope(e.ScopeDigest) || f.route != "" && f.route != e.Route }), err
	}

	events, err := next()
	switch {
	case err != nil:
		return err
	case f.follow:
		return f.keepPrinting(cmd, events, next)
	case *f.output == outputJSON:
		return printJSON(harmlessJSON{cmd.OutOrStdout()}, append([]redisstore.Event{}, events...))
	case len(events) == 0:
		cmd.PrintErrf("No such failures in keyspace %s of namespace %s.\n", f.space.Keyspace, f.space.Namespace)
		return nil
	default:
		return printEvents(cmd.OutOrStdout(), events, true)
	}
}

// keepPrinting outlasts an outage of Redis, which is when people are watching.
func (f *failures) keepPrinting(cmd *cobra.Command, events []redisstore.Event, next func() ([]redisstore.Event, error)) error {
	var outage error
	for heading := true; ; heading = false {
		if err := f.printMore(cmd.OutOrStdout(), events, heading); err != nil {
			return err
		}
		select {
		case <-cmd.Context().Done():
			return nil
		case <-time.After(followInterval):
		}

		var err error
		if events, err = next(); err != nil && outage == nil && cmd.Context().Err() == nil {
			cmd.PrintErrf("Still trying: %v\n", err)
		}
		outage = err
	}
}

func (f *failures) printMore(w io.Writer, events []redisstore.Event, heading bool) error {
	if *f.output == outputText {
		return printEvents(w, events, heading)
	}
	for i := range events {
		if err := json.NewEncoder(harmlessJSON{w}).Encode(&events[i]); err != nil {
			return err
		}
	}
	return nil
}

func printEvents(w io.Writer, events []redisstore.Event, heading bool) error {
	table := newRecordTable(w)
	if heading {
		table.row("TIME", "EVENT", "KEY", "CAUSE", "STATUS", "ROUTE", "REQUEST", "REQUEST ID", "RECORD", "REASON")
	}
	for i := range events {
		e, status := &events[i], ""
		if e.Status != 0 {
			status = strconv.Itoa(e.Status)
		}
		table.row(timeCell(e.Time), string(e.Kind), e.Key, string(e.Cause), status, e.Route, e.Method+" "+e.Path, e.RequestID, e.Record, e.Reason)
	}
	return table.Flush()
}
