package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf16"
)

// recordTable aligns cells that callers had a hand in, and keeps them harmless.
type recordTable struct{ *tabwriter.Writer }

func newRecordTable(w io.Writer) recordTable {
	return recordTable{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
}

// row leaves any error to Flush.
func (t recordTable) row(cells ...string) {
	for i, cell := range cells {
		if cells[i] = printable(cell); cell == "" {
			cells[i] = "-"
		}
	}
	_, _ = fmt.Fprintln(t, strings.Join(cells, "\t"))
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// harmlessJSON escapes the control characters that JSON allows in a string, and a terminal may obey. Each write must be
// a whole value, as those of a json.Encoder are.
type harmlessJSON struct{ io.Writer }

func (w harmlessJSON) Write(value []byte) (int, error) {
	var text strings.Builder
	for _, r := range string(value) {
		if r == '\n' || strconv.IsPrint(r) {
			text.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	_, err := io.WriteString(w.Writer, text.String())
	return len(value), err
}
