package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/manifest"
)

// verdict is what validate prints.
type verdict struct {
	Valid    bool              `json:"valid"`
	Policies []validPolicy     `json:"policies"`
	Errors   manifest.Findings `json:"errors"`
	Notes    manifest.Findings `json:"notes"`
}

type validPolicy struct {
	File      string `json:"file"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func newValidateCommand() *cobra.Command {
	var files, previous []string
	var opts manifest.Options
	cmd := &cobra.Command{
		Use:   "validate -f FILE...",
		Short: "Check policy files offline, by the API server's rules and the proxy's",
		Long: `Check policy files offline, by the API server's rules and the proxy's.

Files are YAML or JSON and may hold several objects. Objects of other kinds are passed over.
The exit code is 0 if every policy is valid, and 1 if not.`,
		Example: `  hapax validate -f policy.yaml
  helm template ./chart | hapax validate --cluster -f -
  kubectl get idem -A -o yaml | hapax validate --cluster --previous - -f policy.yaml`,
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "a policy file, or - for standard input; may be repeated")
	cmd.Flags().BoolVar(&opts.Cluster, "cluster", false, "require targetRefs, as a cluster does")
	cmd.Flags().StringArrayVar(&previous, "previous", nil, "a file of the policies now in force, to check each edit against")
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	format := addOutputFlag(cmd)

	// The shell turns -f *.yaml into one flag and further arguments.
	cmd.RunE = func(cmd *cobra.Command, moreFiles []string) error {
		var err error
		if opts.Previous, err = readPolicyFiles(cmd, previous, manifest.LoadStored); err != nil {
			return err
		}
		result := checkFiles(cmd, append(files, moreFiles...), opts)
		if *format == outputJSON {
			err = printJSON(cmd.OutOrStdout(), result)
		} else {
			printVerdict(cmd, result)
		}
		if err == nil && !result.Valid {
			return errReported
		}
		return err
	}
	return cmd
}

func checkFiles(cmd *cobra.Command, files []string, opts manifest.Options) verdict {
	result := verdict{Policies: []validPolicy{}, Errors: manifest.Findings{}, Notes: manifest.Findings{}}
	for _, file := range files {
		name, data, err := readFileOrStdin(cmd, file)
		if errors.Is(err, syscall.EISDIR) {
			err = fmt.Errorf("this is a directory: name its files, as in -f %s", filepath.Join(file, "*.yaml"))
		}
		if err != nil {
			result.Errors = append(result.Errors, manifest.Finding{File: name, Message: err.Error()})
			continue
		}
		report := manifest.Check(name, data, opts)
		for _, policy := range report.Policies {
			result.Policies = append(result.Policies, validPolicy{name, policy.Namespace, policy.Name})
		}
		result.Errors = append(result.Errors, report.Mistakes...)
		result.Notes = append(result.Notes, report.Notes...)
	}
	result.Valid = len(result.Errors) == 0
	return result
}

func printVerdict(cmd *cobra.Command, result verdict) {
	for _, policy := range result.Policies {
		fmt.Fprintf(cmd.OutOrStdout(), "%s: %s/%s is valid\n", printable(policy.File), policy.Namespace, policy.Name)
	}
	for _, note := range result.Notes {
		cmd.PrintErrln("note:", note)
	}
	for _, mistake := range result.Errors {
		cmd.PrintErrln(mistake)
	}
}

func loadPolicyFiles(cmd *cobra.Command, files []string) ([]*v1alpha1.IdempotencyPolicy, error) {
	return readPolicyFiles(cmd, files, func(name string, data []byte) ([]*v1alpha1.IdempotencyPolicy, error) {
		return manifest.Load(name, data, manifest.Options{})
	})
}

type policyLoader func(name string, data []byte) ([]*v1alpha1.IdempotencyPolicy, error)

func readPolicyFiles(cmd *cobra.Command, files []string, load policyLoader) ([]*v1alpha1.IdempotencyPolicy, error) {
	var policies []*v1alpha1.IdempotencyPolicy
	for _, file := range files {
		name, data, err := readFileOrStdin(cmd, file)
		if err != nil {
			return nil, err
		}
		loaded, err := load(name, data)
		if err != nil {
			return nil, err
		}
		policies = append(policies, loaded...)
	}
	return policies, nil
}

func readFileOrStdin(cmd *cobra.Command, file string) (name string, data []byte, err error) {
	if file == "-" {
		data, err = io.ReadAll(cmd.InOrStdin())
		return "<stdin>", data, err
	}
	data, err = os.ReadFile(file)
	return file, data, err
}
