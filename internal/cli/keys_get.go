package cli

import (
	"github.com/spf13/cobra"

	"hapax.dev/hapax/internal/redisstore"
)

func newKeysGetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "get KEY",
		Short:   "Show one record",
		Example: "  hapax keys get order-001 -n shop --keyspace wallet --scope alice",
	}
	f := addRecordFlags(cmd)
	f.addObservedFlag(cmd)
	showBody := cmd.Flags().Bool("show-body", false, "also print the stored answer's headers and body")

	cmd.RunE = f.withStore(func(cmd *cobra.Command, args []string, store *redisstore.Store) error {
		snap, err := f.find(cmd.Context(), store, args)
		if err != nil {
			return err
		}
		view := viewOfRecord(snap)
		if *showBody && view.Answer != nil {
			answer, err := store.Answer(snap)
			if err != nil {
				return err
			}
			view.Answer = viewOfAnswer(answer)
		}

		if *f.output == outputJSON {
			return printJSON(harmlessJSON{cmd.OutOrStdout()}, view)
		}
		if err := view.print(cmd.OutOrStdout()); err != nil || view.Answer == nil {
			return err
		}
		return view.Answer.print(cmd.OutOrStdout())
	})
	return cmd
}
