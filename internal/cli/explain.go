package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"hapax.dev/hapax/internal/identity"
	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/record"
)

// explanation is what explain prints.
type explanation struct {
	Requests   []explainedRequest `json:"requests"`
	Comparison *comparison        `json:"comparison,omitempty"`
}

// explainedRequest is filled in as far as the proxy would get with the request.
type explainedRequest struct {
	Method string `json:"method"`
	Target string `json:"target"`
	// Outcome is protected, unmatched, unkeyed, upgrade, or the problem type that the request is refused with.
	Outcome string `json:"outcome"`
	Detail  string `json:"detail"`

	Policy      string            `json:"policy,omitempty"`
	Route       string            `json:"route,omitempty"`
	Observed    bool              `json:"observed,omitempty"`
	Key         string            `json:"key,omitempty"`
	Scope       []string          `json:"scope,omitempty"`
	RedisKey    string            `json:"redisKey,omitempty"`
	Fingerprint string            `json:"fingerprint,omitempty"`
	BodyReading string            `json:"bodyReadAs,omitempty"`
	Fallback    identity.Fallback `json:"fallback,omitempty"`

	request     *identity.Request
	rules       *identity.Rules
	fingerprint record.Fingerprint
}

const outcomeProtected = "protected"

// comparison says what the second request gets, once the first has been answered.
type comparison struct {
	Match bool `json:"match"`
	// Outcome is replayed, key-reused, separate or unprotected.
	Outcome     string                `json:"outcome"`
	Detail      string                `json:"detail"`
	Differences []identity.Difference `json:"differences,omitempty"`
}

func newExplainCommand() *cobra.Command {
	var files []string
	cmd := &cobra.Command{
		Use:   "explain -f POLICY [REQUEST [RETRY]]",
		Short: "Show a request's route, key, scope and fingerprint, or why two requests differ",
		Long: `Show a request's route, key, scope and fingerprint, or why two requests differ. Nothing is sent.

A request is given by --url, -X, -H and -d, or as a file (- for standard input) that holds it as HTTP/1.1 text:

  POST /payments
  Idempotency-Key: order-001
  Content-Type: application/json

  {"amount": 100}

Claims come from --claim, or else from a bearer token, whose signature is not checked.
The exit code is 0 if one request is protected, or if the second of two would get the first one's answer, and 1 if not.`,
		Example: `  hapax explain -f policy.yaml --url /payments --claim sub=user-1 \
    -H 'Idempotency-Key: order-001' -H 'Content-Type: application/json' -d @payment.json
  hapax explain -f policy.yaml first.http retry.http`,
		Args: cobra.MaximumNArgs(2),
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "a policy file, or - for standard input; may be repeated")
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	flags := addRequestFlags(cmd)
	format := addOutputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, requestFiles []string) error {
		requests, err := flags.read(cmd, requestFiles)
		if err != nil {
			return err
		}
		router, err := routerOfFiles(cmd, files)
		if err != nil {
			return err
		}
		result := explain(router, requests)
		if *format == outputJSON {
			err = printJSON(cmd.OutOrStdout(), result)
		} else {
			result.print(cmd.OutOrStdout())
		}
		if err == nil && !result.isFine() {
			return errReported
		}
		return err
	}
	return cmd
}

func routerOfFiles(cmd *cobra.Command, files []string) (*policy.Router, error) {
	sources, err := loadPolicyFiles(cmd, files)
	if err != nil {
		return nil, err
	}
	policies := make([]*policy.Policy, len(sources))
	for i, source := range sources {
		if policies[i], err = policy.Compile(source); err != nil {
			return nil, err
		}
	}
	return policy.NewRouter(policies...), nil
}

func explain(router *policy.Router, requests []*identity.Request) (result explanation) {
	for _, request := range requests {
		explained := explainedRequest{Method: request.Method, Target: request.Target, request: request}
		explained.Outcome, explained.Detail = explained.follow(router)
		result.Requests = append(result.Requests, explained)
	}
	if len(requests) == 2 {
		result.Comparison = new(compareRequests(result.Requests[0], result.Requests[1]))
	}
	return result
}

func (e explanation) isFine() bool {
	if e.Comparison != nil {
		return e.Comparison.Match
	}
	return e.Requests[0].Outcome == outcomeProtected
}

func compareRequests(first, second explainedRequest) comparison {
	switch {
	case first.Outcome != outcomeProtected || second.Outcome != outcomeProtected:
		return comparison{Outcome: "unprotected", Detail: "only protected requests can match"}
	case first.RedisKey != second.RedisKey:
		return comparison{Outcome: "separate", Detail: "each has its own record, so both run", Differences: recordDifferences(first, second)}
	case first.fingerprint.Matches(second.fingerprint):
		return comparison{Match: true, Outcome: "replayed", Detail: "the second gets the first one's answer"}
	}
	differences := first.rules.Differences(first.request, second.request)
	if first.rules != second.rules {
		differences = slices.Insert(differences, 0, identity.Difference{Part: "route"})
	}
	return comparison{Outcome: "key-reused", Detail: "422, as the second is another request with the same key", Differences: differences}
}

func recordDifferences(first, second explainedRequest) (found []identity.Difference) {
	if first.Key != second.Key {
		found = append(found, identity.Difference{Part: "key"})
	}
	if !slices.Equal(first.Scope, second.Scope) {
		found = append(found, identity.Difference{Part: "scope"})
	}
	if first.rules != second.rules {
		found = append(found, identity.Difference{Part: "route"})
	}
	return found
}
