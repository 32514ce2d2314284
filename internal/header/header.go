// Package header holds HTTP header fields as Envoy does: in order, repeated, with lower-case names.
package header

import (
	"iter"
	"strings"
)

// Field is one header line. Its name is in lower case, and its value may be any bytes.
type Field struct {
	Name  string
	Value string
}

// List is the header or trailer section of one message. Its methods take lower-case names.
type List []Field

// Lookup returns the first value of name, and whether there is one.
func (l List) Lookup(name string) (string, bool) {
	for _, f := range l {
		if f.Name == name {
			return f.Value, true
		}
	}
	return "", false
}

// Get returns the first value of name, or "".
func (l List) Get(name string) string {
	value, _ := l.Lookup(name)
	return value
}

// Values returns the value of each line of name.
func (l List) Values(name string) []string {
	var values []string
	for _, f := range l {
		if f.Name == name {
			values = append(values, f.Value)
		}
	}
	return values
}

// Tokens yields the members of a comma-separated header, trimmed and in lower case.
func (l List) Tokens(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, f := range l {
			if f.Name != name {
				continue
			}
			for token := range strings.SplitSeq(f.Value, ",") {
				if token = strings.TrimSpace(token); token != "" && !yield(strings.ToLower(token)) {
					return
				}
			}
		}
	}
}

// Without returns a copy that lacks the names for which drop is true.
func (l List) Without(drop func(name string) bool) List {
	kept := make(List, 0, len(l))
	for _, f := range l {
		if !drop(f.Name) {
			kept = append(kept, f)
		}
	}
	return kept
}
