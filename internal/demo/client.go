package demo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
)

// payment is one of the tour's requests.
type payment struct{ key, body string }

func (p payment) String() string {
	return fmt.Sprintf("POST /payments  %-9s  %s", cmp.Or(p.key, "(no key)"), p.body)
}

// verdict is the part of an answer that the tour foretells.
type verdict struct {
	status   int
	replayed bool
}

func fresh(status int) verdict    { return verdict{status: status} }
func replayed(status int) verdict { return verdict{status: status, replayed: true} }

func (v verdict) String() string {
	if v.replayed {
		return strconv.Itoa(v.status) + " (replayed)"
	}
	return strconv.Itoa(v.status)
}

type result struct {
	verdict
	body []byte
	err  error
}

func (r result) String() string {
	var problem struct{ Type, Title string }
	switch {
	case r.err != nil:
		return r.err.Error()
	case json.Unmarshal(r.body, &problem) == nil && problem.Type != "":
		return fmt.Sprintf("%s %s: %s", r.verdict, path.Base(problem.Type), problem.Title)
	default:
		return fmt.Sprintf("%s %s", r.verdict, strings.TrimSpace(string(r.body)))
	}
}

func (p payment) send(ctx context.Context, url string) result {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/payments", strings.NewReader(p.body))
	if err != nil {
		return result{err: err}
	}
	request.Header.Set("Content-Type", "application/json")
	if p.key != "" {
		request.Header.Set("Idempotency-Key", p.key)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return result{err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return result{verdict{response.StatusCode, response.Header.Get("Idempotent-Replayed") == "true"}, body, err}
}
