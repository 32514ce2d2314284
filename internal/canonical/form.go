package canonical

import (
	"net/url"
	"slices"
	"strings"
)

// MaxFields is the most fields that a query, a form or a multipart body may have.
const MaxFields = 10_000

// Field is one field of a Form.
type Field struct {
	Name  string
	Value string
	// Bare is set if the name had no "=" after it, which some services read as null and not as "".
	Bare bool
}

// Form is a query or a url-encoded body, decoded and sorted by name. Fields of one name keep their order.
type Form []Field

// ParseForm reads application/x-www-form-urlencoded text.
func ParseForm(text string) (Form, error) {
	var form Form
	for pair := range strings.SplitSeq(text, "&") {
		if pair == "" {
			continue
		}
		if len(form) == MaxFields {
			return nil, ErrTooManyFields
		}
		name, value, hasValue := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(name)
		value, valueErr := url.QueryUnescape(value)
		if nameErr != nil || valueErr != nil {
			return nil, ErrMalformed
		}
		form = append(form, Field{Name: name, Value: value, Bare: !hasValue})
	}
	slices.SortStableFunc(form, func(a, b Field) int { return compareNames(a.Name, b.Name) })
	return form, nil
}

// compareNames gives items[][sku] and items[][count] one rank, since their order says which item each belongs to.
func compareNames(a, b string) int {
	a, _, _ = strings.Cut(a, "[]")
	b, _, _ = strings.Cut(b, "[]")
	return strings.Compare(a, b)
}

// AddTo adds the form's canonical form to h.
func (f Form) AddTo(h *Hash) {
	h.Count(len(f))
	for _, field := range f {
		h.String(field.Name)
		if field.Bare {
			h.Tag(tagGap)
		} else {
			h.Tag(tagString)
			h.String(field.Value)
		}
	}
}
