package cli

import (
	"encoding/hex"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"hapax.dev/hapax/internal/header"
	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/redisstore"
)

// recordView is a record as the keys commands print it.
type recordView struct {
	Record      string       `json:"record"`
	Revision    string       `json:"revision"`
	Key         string       `json:"key"`
	ScopeDigest string       `json:"scopeDigest"`
	State       record.State `json:"state"`
	Cause       record.Cause `json:"cause,omitempty"`
	Route       string       `json:"route"`
	Method      string       `json:"method"`
	Path        string       `json:"path"`
	RequestID   string       `json:"requestId"`
	Fingerprint string       `json:"fingerprint"`
	Attempts    int          `json:"attempts"`
	Created     time.Time    `json:"created"`
	LeaseEnd    time.Time    `json:"leaseEnd,omitzero"`
	Completed   time.Time    `json:"completed,omitzero"`
	Deadline    time.Time    `json:"deadline"`
	Expires     time.Time    `json:"expires"`
	Answer      *answerView  `json:"answer,omitempty"`
}

type answerView struct {
	Status   int             `json:"status"`
	Omitted  record.Omission `json:"omitted,omitempty"`
	Headers  []fieldView     `json:"headers,omitempty"`
	Trailers []fieldView     `json:"trailers,omitempty"`
	Body     string          `json:"body,omitempty"`
	// BodyBase64 stands in for a body that is not UTF-8.
	BodyBase64 []byte `json:"bodyBase64,omitempty"`
}

type fieldView struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func viewOfRecord(snap *redisstore.Snapshot) *recordView {
	rec := snap.Record
	view := &recordView{
		Record: snap.Name, Revision: snap.Revision(), Key: rec.Key, ScopeDigest: hex.EncodeToString(rec.ScopeDigest[:]),
		State: rec.State, Cause: rec.Cause,
		Route: rec.Request.Route, Method: rec.Request.Method, Path: rec.Request.Path, RequestID: rec.Request.RequestID,
		Fingerprint: hex.EncodeToString(rec.Fingerprint.Canonical[:]), Attempts: rec.Attempts,
		Created: rec.Created, LeaseEnd: rec.LeaseEnd, Completed: rec.Completed, Deadline: rec.Deadline, Expires: rec.Expires,
	}
	if rec.Answer != nil {
		view.Answer = viewOfAnswer(rec.Answer)
	}
	return view
}

func viewOfAnswer(answer *record.Answer) *answerView {
	view := &answerView{Status: answer.Status, Omitted: answer.Omitted, Headers: viewOfFields(answer.Headers), Trailers: viewOfFields(answer.Trailers)}
	if utf8.Valid(answer.Body) {
		view.Body = string(answer.Body)
	} else {
		view.BodyBase64 = answer.Body
	}
	return view
}

func viewOfFields(list header.List) (views []fieldView) {
	for _, f := range list {
		views = append(views, fieldView(f))
	}
	return views
}

func (v *recordView) unknown() bool { return v.State == record.Failed && v.Answer == nil }

// outcome is the answer's status, or why there is none.
func (v *recordView) outcome() string {
	switch {
	case v.unknown():
		return "unknown (" + string(v.Cause) + ")"
	case v.Answer == nil:
		return ""
	case v.Answer.Omitted != "":
		return fmt.Sprintf("%d (%s)", v.Answer.Status, v.Answer.Omitted)
	default:
		return strconv.Itoa(v.Answer.Status)
	}
}

func (v *recordView) print(w io.Writer) error {
	rows := [][]string{
		{"Key:", v.Key}, {"State:", string(v.State)}, {"Outcome:", v.outcome()},
		{"Route:", v.Route}, {"Request:", v.Method + " " + v.Path}, {"Request id:", v.RequestID}, {"Attempts:", strconv.Itoa(v.Attempts)},
		{"Created:", timeCell(v.Created)}, {"Lease ends:", timeCell(v.LeaseEnd)}, {"Ended:", timeCell(v.Completed)},
		{"Deadline:", timeCell(v.Deadline)}, {"Expires:", timeCell(v.Expires)},
		{"Scope digest:", v.ScopeDigest}, {"Fingerprint:", v.Fingerprint}, {"Record:", v.Record}, {"Revision:", v.Revision},
	}
	table := newRecordTable(w)
	for _, row := range rows {
		if row[1] != "" {
			table.row(row...)
		}
	}
	return table.Flush()
}

func (v *answerView) print(w io.Writer) error {
	var text strings.Builder
	section := func(fields []fieldView) {
		if len(fields) > 0 {
			text.WriteString("\n")
		}
		for _, f := range fields {
			text.WriteString(printable(f.Name+": "+f.Value) + "\n")
		}
	}
	section(v.Headers)
	if body := v.Body + string(v.BodyBase64); body != "" {
		text.WriteString("\n")
		for line := range strings.Lines(body) {
			text.WriteString(printable(strings.TrimSuffix(line, "\n")) + "\n")
		}
	}
	section(v.Trailers)
	_, err := io.WriteString(w, text.String())
	return err
}
