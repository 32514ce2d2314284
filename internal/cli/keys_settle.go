package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/redisstore"
)

// settleFlags are those of the commands that change a record's state.
type settleFlags struct {
	*recordFlags
	force, yes       bool
	revision, reason string
}

// settlement is one way to settle a record.
type settlement struct {
	kind     redisstore.EventKind
	question string
	// effect tells the person what follows from it.
	effect string
	apply  func(context.Context, *redisstore.Snapshot) error
}

// settledView is what a settlement prints as JSON.
type settledView struct {
	Result redisstore.EventKind `json:"result"`
	Was    *recordView          `json:"was"`
}

func addSettleFlags(cmd *cobra.Command) *settleFlags {
	f := &settleFlags{recordFlags: addRecordFlags(cmd)}
	cmd.Flags().BoolVar(&f.force, "force", false, "go ahead although the request may still be running")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask for confirmation on a terminal")
	cmd.Flags().StringVar(&f.revision, "if-revision", "", "go ahead only if the record still has the `revision` that 'keys get' showed")
	cmd.Flags().StringVar(&f.reason, "reason", "", "a note for failed_events")
	return f
}

func newKeysReleaseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release KEY",
		Short: "Free a key, so that its request can run again",
		Long: "Free a key, so that its request can run again. First make sure that the earlier run had no effect.\n" +
			"The record is shown, and is freed only if it has not changed since.",
		Example: `  hapax keys release order-001 -n shop --keyspace wallet --scope alice --reason "not in the ledger"`,
	}
	f := addSettleFlags(cmd)
	cmd.RunE = f.withStore(func(cmd *cobra.Command, args []string, store *redisstore.Store) error {
		snap, err := f.find(cmd.Context(), store, args)
		if err != nil {
			return err
		}
		return f.settle(cmd, snap, settlement{
			kind: redisstore.KindReleased, question: "Let this request run again?", effect: "Released. The next request with this key will run.",
			apply: func(ctx context.Context, snap *redisstore.Snapshot) error { return store.Free(ctx, snap, f.reason) },
		})
	})
	return cmd
}

func (f *settleFlags) settle(cmd *cobra.Command, snap *redisstore.Snapshot, s settlement) error {
	view, out := viewOfRecord(snap), cmd.OutOrStdout()
	if *f.output == outputJSON {
		out = cmd.ErrOrStderr()
	}
	if err := view.print(out); err != nil {
		return err
	}
	if err := f.check(snap); err != nil {
		return err
	}
	if err := f.confirm(cmd, s.question); err != nil {
		return err
	}

	if err := s.apply(cmd.Context(), snap); errors.Is(err, redisstore.ErrNotLogged) {
		cmd.PrintErrf("Warning: %v\n", err)
	} else if err != nil {
		return err
	}
	if *f.output == outputJSON {
		return printJSON(harmlessJSON{cmd.OutOrStdout()}, settledView{Result: s.kind, Was: view})
	}
	_, err := fmt.Fprintf(out, "\n%s\n", s.effect)
	return err
}

func (f *settleFlags) check(snap *redisstore.Snapshot) error {
	switch {
	case f.revision != "" && f.revision != snap.Revision():
		return fmt.Errorf("%w: its revision is now %s", redisstore.ErrChanged, snap.Revision())
	case f.force || !snap.MayBeRunning():
		return nil
	case snap.Record.State == record.Processing:
		return errors.New("the request is still running: wait for it to end, or use --force")
	default:
		left := snap.Record.Deadline.Sub(snap.Now).Truncate(time.Second) + time.Second
		return fmt.Errorf("the service may still be running the request until its timeout is over: try again in %s, or use --force", left)
	}
}

func (f *settleFlags) confirm(cmd *cobra.Command, question string) error {
	if f.yes || !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil
	}
	cmd.PrintErrf("\n%s [y/N] ", question)
	// An interrupt only cancels the context, so the read must not hold up the command.
	replies := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		replies <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case reply := <-replies:
		if reply == "y" || reply == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
	}
	return errors.New("nothing was changed")
}
