package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"hapax.dev/hapax/internal/header"
	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/redisstore"
)

const highestStatus = 599

// givenAnswer is an answer as the flags describe it.
type givenAnswer struct {
	status            int
	headers, trailers []string
	body, bodyFile    string
}

func newKeysResolveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resolve KEY --status CODE",
		Short: "Settle an unknown outcome with the answer that retries should get",
		Long: "Settle an unknown outcome with the answer that retries should get, once you know what the run did.\n" +
			"The record is shown, and becomes COMPLETED only if it has not changed since.",
		Example: `  hapax keys resolve order-001 -n shop --keyspace wallet --scope alice --status 201 --body '{"id":"pay_42"}'`,
	}
	f, given, flags := addSettleFlags(cmd), new(givenAnswer), cmd.Flags()
	flags.IntVar(&given.status, "status", 0, "the answer's HTTP status")
	flags.StringArrayVarP(&given.headers, "header", "H", nil, "a `'Name: value'` line of the answer; a body's Content-Type is application/json unless given")
	flags.StringArrayVar(&given.trailers, "trailer", nil, "a `'Name: value'` line of a gRPC answer's trailers")
	flags.StringVar(&given.body, "body", "", "the answer's body")
	flags.StringVar(&given.bodyFile, "body-file", "", "`file` with the answer's body, or - for standard input")
	cmd.MarkFlagsMutuallyExclusive("body", "body-file")
	cobra.CheckErr(cmd.MarkFlagRequired("status"))

	cmd.RunE = f.withStore(func(cmd *cobra.Command, args []string, store *redisstore.Store) error {
		answer, err := given.answer(cmd.InOrStdin())
		if err != nil {
			return misuseError{err}
		}
		snap, err := f.find(cmd.Context(), store, args)
		if err != nil {
			return err
		}
		if stored := snap.Record.Answer; stored != nil {
			return fmt.Errorf("the outcome is known: the request was answered with status %d, and nothing was changed", stored.Status)
		}
		return f.settle(cmd, snap, settlement{
			kind:     redisstore.KindResolved,
			question: fmt.Sprintf("Answer this request's retries with status %d?", answer.Status),
			effect:   fmt.Sprintf("Resolved. Retries will get status %d.", answer.Status),
			apply: func(ctx context.Context, snap *redisstore.Snapshot) error {
				return store.Resolve(ctx, snap, answer, f.reason)
			},
		})
	})
	return cmd
}

func (g *givenAnswer) answer(stdin io.Reader) (*record.Answer, error) {
	if g.status < http.StatusOK || g.status > highestStatus {
		return nil, errors.New("--status must be from 200 to 599")
	}
	headers, headersErr := parseAnswerFields(g.headers)
	trailers, trailersErr := parseAnswerFields(g.trailers)
	body, bodyErr := g.readBody(stdin)
	if err := errors.Join(headersErr, trailersErr, bodyErr); err != nil {
		return nil, err
	}

	if len(body) > 0 && (g.status == http.StatusNoContent || g.status == http.StatusNotModified) {
		return nil, fmt.Errorf("an answer with status %d has no body", g.status)
	}
	if _, typed := headers.Lookup("content-type"); !typed && len(body) > 0 {
		headers = append(headers, header.Field{Name: "content-type", Value: "application/json"})
	}
	return &record.Answer{Status: g.status, Headers: headers, Body: body, Trailers: trailers}, nil
}

func (g *givenAnswer) readBody(source io.Reader) ([]byte, error) {
	switch g.bodyFile {
	case "":
		source = strings.NewReader(g.body)
	case "-":
	default:
		file, err := os.Open(g.bodyFile)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	body, err := io.ReadAll(io.LimitReader(source, policy.MaxBodySize+1))
	if len(body) > policy.MaxBodySize {
		return nil, fmt.Errorf("the body is over %d bytes, the most that can be replayed", policy.MaxBodySize)
	}
	return body, err
}

func parseAnswerFields(lines []string) (header.List, error) {
	var fields header.List
	for _, line := range lines {
		name, value, found := strings.Cut(line, ":")
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("%q is not a header line: write 'Name: value'", line)
		}
		field := header.Field{Name: strings.ToLower(name), Value: strings.TrimSpace(value)}
		if len(record.Replayable(header.List{field})) == 0 {
			return nil, fmt.Errorf("a replay never has %s: leave it out", name)
		}
		fields = append(fields, field)
	}
	return fields, nil
}
