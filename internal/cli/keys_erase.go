package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"hapax.dev/hapax/internal/redisstore"
)

// erasure counts what `keys erase` did.
type erasure struct {
	Records int `json:"records"`
	Erased  int `json:"erased"`
	// Running counts the records that may yet get an answer.
	Running    int `json:"running"`
	Unreadable int `json:"unreadable"`
}

func newKeysEraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "erase [KEY]",
		Short: "Drop stored answers, but keep their keys spent",
		Long: "Drop the stored answer of one key or, with --scope alone, of all that caller's keys.\n" +
			"A retry then gets 410 and does not run. The exit code is 1 if an answer may be left.",
		Example: "  hapax keys erase -n shop --keyspace wallet --scope alice",
	}
	f := addRecordFlags(cmd)
	cmd.RunE = f.withStore(func(cmd *cobra.Command, args []string, store *redisstore.Store) error {
		var e erasure
		if err := e.run(cmd, args, f, store); err != nil {
			return err
		}
		if *f.output == outputJSON {
			return errors.Join(printJSON(harmlessJSON{cmd.OutOrStdout()}, e), e.leftOver())
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "Records found: %d. Answers erased: %d. The keys stay spent.\n", e.Records, e.Erased)
		return errors.Join(err, e.leftOver())
	})
	return cmd
}

func (e *erasure) run(cmd *cobra.Command, args []string, f *recordFlags, store *redisstore.Store) (err error) {
	if len(args) > 0 || f.name != "" {
		snap, err := f.find(cmd.Context(), store, args)
		if err != nil {
			return err
		}
		return e.erase(cmd.Context(), store, snap)
	}
	if len(f.scope) == 0 {
		return misuse("give a KEY, --record, or --scope for all of one caller's keys")
	}
	caller := f.space.ScopeDigest(f.scope)
	e.Unreadable, err = f.scan(cmd, store, func(snap *redisstore.Snapshot) error {
		if snap.Record.ScopeDigest != caller {
			return nil
		}
		return e.erase(cmd.Context(), store, snap)
	})
	return err
}

func (e *erasure) erase(ctx context.Context, store *redisstore.Store, snap *redisstore.Snapshot) error {
	erased, err := store.Erase(ctx, snap)
	changed := errors.Is(err, redisstore.ErrChanged)
	if err != nil && !changed {
		return err
	}
	e.Records++
	if erased {
		e.Erased++
	}
	if changed || snap.MayBeRunning() {
		e.Running++
	}
	return nil
}

func (e *erasure) leftOver() error {
	var errs []error
	if e.Running > 0 {
		errs = append(errs, fmt.Errorf("%d of the requests may still store an answer: erase again when they have ended", e.Running))
	}
	if e.Unreadable > 0 {
		errs = append(errs, fmt.Errorf("%d of the keyspace's records cannot be read, and may be this caller's", e.Unreadable))
	}
	return errors.Join(errs...)
}
