package testbed

import (
	"encoding/json"
	"fmt"
	"path"

	"github.com/onsi/gomega/gcustom"
	"github.com/onsi/gomega/types"
)

// Replayed reports whether the answer is marked as a replay.
func (r Response) Replayed() bool { return r.Header.Get("Idempotent-Replayed") == "true" }

// Problem is the end of a problem's type, and empty for any other answer.
func (r Response) Problem() string {
	var problem struct {
		Type   string `json:"type"`
		Status int    `json:"status"`
	}
	if r.Header.Get("Content-Type") != "application/problem+json" || json.Unmarshal([]byte(r.Body), &problem) != nil || problem.Status != r.Status {
		return ""
	}
	return path.Base(problem.Type)
}

// String is short enough for a failure's message.
func (r Response) String() string {
	return fmt.Sprintf("%d %v, %d bytes: %.400q", r.Status, r.Header, len(r.Body), r.Body)
}

// BeFresh matches an answer that is neither a replay nor a problem of Hapax's.
func BeFresh(status int) types.GomegaMatcher {
	return matcher(fmt.Sprintf("be a fresh %d", status), func(r Response) bool {
		return r.Status == status && !r.Replayed() && r.Problem() == ""
	})
}

// BeReplayOf matches an answer that has the first one's status, type and bytes, and is marked as a replay.
func BeReplayOf(first Response) types.GomegaMatcher {
	return matcher("replay "+first.String(), func(r Response) bool {
		return r.Replayed() && r.Status == first.Status && r.Body == first.Body && r.Header.Get("Content-Type") == first.Header.Get("Content-Type")
	})
}

// BeReplay matches a replay whose first answer was never seen.
func BeReplay(status int) types.GomegaMatcher {
	return matcher(fmt.Sprintf("be a replayed %d", status), func(r Response) bool { return r.Replayed() && r.Status == status })
}

// BeProblem matches one of Hapax's own answers.
func BeProblem(status int, problem string) types.GomegaMatcher {
	return matcher(fmt.Sprintf("be %d %s", status, problem), func(r Response) bool { return r.Status == status && r.Problem() == problem })
}

func matcher(expectation string, matches func(Response) bool) types.GomegaMatcher {
	return gcustom.MakeMatcher(func(r Response) (bool, error) { return matches(r), nil }).
		WithTemplate("Expected\n    {{.Actual}}\n{{.To}} {{.Data}}", expectation)
}
