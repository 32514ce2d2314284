package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const (
	durationCure = "write a whole number with the unit h, m, s or ms, such as 90s or 1h30m"
	sizeCure     = "write a number of bytes, or one with the unit Ki or Mi, such as 64Ki"
	statusCure   = `write a status from "200" to "599" or a class such as "5xx", each in quotes, in a list`
	pathCure     = `write a list of JSONPaths, each of which starts with $, such as ["$.amount"]`
	nameCure     = "use lower-case letters, digits, hyphens and dots"
)

// cures says how to write a field, by the end of its path without indexes.
var cures = map[string]string{
	".ttl":             durationCure,
	".timeout":         durationCure,
	".waitForResult":   durationCure,
	".maxRequestSize":  sizeCure,
	".maxResponseSize": sizeCure,
	".releaseOn":       statusCure,
	".failOn":          statusCure,
	".include":         pathCure,
	".exclude":         pathCure,
	".keyspace":        nameCure,
	".sectionName":     "write the name of a port or a rule, not its number, in lower case",
	".targetRefs.name": "write the target's name in lower case, with no namespace or port",
	"metadata.name":    nameCure,
	".routes.name":     "name the operation with letters, digits, hyphens, underscores and dots, such as create-payment",
	".headers":         "write a list of header names, with no colon or value",
	".hostnames":       `write a list of names such as api.example.com or "*.example.com", with no scheme, port or path`,
	".methods":         "write a list such as [POST, PUT], or leave it out for POST and PATCH",
	".path":            "write it as {type: PathPrefix, value: /payments}",
	".path.value":      "start with a slash, leave out any query, and percent-encode spaces and what is not ASCII",
	".key":             "write it as {from: Header, name: Idempotency-Key}",
	".grpc.service":    "write the service's full name with no slash, such as pay.Payments",
	".grpc.method":     "write the method's name alone, such as Create",
	".scope":           "say whose key it is, as in [{from: JWTClaim, name: sub}], or [{from: Shared}] if all callers are one",
	".routes":          "list the requests to protect, as in [{name: pay, path: {value: /payments}}]",
	".targetRefs":      "name what to protect, as in [{kind: Service, name: payments}]",
	"spec":             "add a spec with scope and routes",
}

var (
	indexes = regexp.MustCompile(`\[\d+\]`)
	noField = (*field.Path)(nil).String()
)

// explain rewords the API server's errors so that each names its cure, and keeps the first for each field.
func (s *schema) explain(fields map[string]any, unknown []string, errs field.ErrorList) field.ErrorList {
	var explained field.ErrorList
	seen := map[string]bool{}
	for _, path := range unknown {
		cure, meant := s.cureUnknown(path)
		explained = append(explained, remark(path, "unknown field: %s", cure))
		// That the field which was meant is missing is the same mistake.
		seen[meant] = true
	}
	for _, err := range errs {
		// A value that is neither a number nor a string also gets errors that name no field.
		if echo := len(errs) > 1 && err.Field == noField; !echo && !seen[err.Field] {
			seen[err.Field] = true
			explained = append(explained, s.reword(err, valueAt(fields, err.Field)))
		}
	}
	return explained
}

func (s *schema) reword(err *field.Error, value any) *field.Error {
	schema := cmp.Or(s.at(steps(err.Field)), &structural.Structural{})
	cure := cureFor(err.Field, schema, value)
	switch {
	case err.Type == field.ErrorTypeRequired:
		return remark(err.Field, "missing: %s", cmp.Or(cure, err.Detail, "add it"))
	case err.Type == field.ErrorTypeDuplicate && strings.HasSuffix(indexes.ReplaceAllString(err.Field, ""), ".routes"):
		return remark(err.Field+".name", "an earlier route has the same name: rename one")
	case err.Type == field.ErrorTypeDuplicate:
		return remark(err.Field, "%s is listed twice: remove one", show(value))
	case err.Type == field.ErrorTypeTypeInvalid:
		return remark(err.Field, "%s does not fit here: %s", show(value), cmp.Or(cure, typeCure(schema)))
	case err.Type == field.ErrorTypeNotSupported, cure != "" && strings.Contains(err.Detail, "should match"):
		return remark(err.Field, "%s is not valid: %s", show(value), cure)
	case err.Type == field.ErrorTypeTooLong && cure == statusCure, err.Field == "metadata.name":
		return remark(err.Field, "%s is not valid: %s", show(value), cure)
	case strings.Contains(err.Detail, "should have at least"), strings.Contains(err.Detail, "should be at least"):
		return remark(err.Field, "empty: %s", cmp.Or(cure, "give it a value, or remove it"))
	}
	// CEL rules give the type's name for the value.
	return &field.Error{Type: err.Type, Field: err.Field, BadValue: value, Detail: err.Detail}
}

var days = regexp.MustCompile(`^(\d{1,4}) ?(d|days?)$`)

func cureFor(path string, schema *structural.Structural, value any) string {
	text, _ := value.(string)
	if schema.ValueValidation != nil && len(schema.ValueValidation.Enum) > 0 {
		var allowed []string
		for _, member := range schema.ValueValidation.Enum {
			allowed = append(allowed, fmt.Sprint(member.Object))
		}
		return suggest(text, allowed)
	}
	path = indexes.ReplaceAllString(path, "")
	for ending, cure := range cures {
		if !strings.HasSuffix(path, ending) {
			continue
		}
		if match := days.FindStringSubmatch(text); match != nil && cure == durationCure {
			count, _ := strconv.Atoi(match[1])
			return fmt.Sprintf("the largest unit is the hour, so write %dh", 24*count)
		}
		if code, isNumber := value.(int64); isNumber && cure == statusCure && schema.Type == "string" {
			return fmt.Sprintf(`put it in quotes, as "%d"`, code)
		}
		return cure
	}
	return ""
}

func typeCure(schema *structural.Structural) string {
	switch schema.Type {
	case "array":
		return "write a list, in [brackets] or with a dash before each entry"
	case "object":
		return "write the fields " + strings.Join(slices.Sorted(maps.Keys(schema.Properties)), ", ")
	default:
		return "write a string, in quotes"
	}
}

// cureUnknown also returns the path of the field that was probably meant.
func (s *schema) cureUnknown(path string) (cure, meant string) {
	name, all := lastName(path), steps(path)
	parent := cmp.Or(s.at(all[:max(len(all)-1, 0)]), s.structure)
	known := slices.Sorted(maps.Keys(parent.Properties))
	if home := s.homeOf(name); home != "" {
		return "it belongs under " + home + ", so check its indentation", home + "." + name
	}
	if near := closest(name, known); near != "" {
		meant = strings.TrimSuffix(path, name) + near
	}
	return suggest(name, known), meant
}

// homeOf names the place of a field that is known, but not where it was found.
func (s *schema) homeOf(name string) string {
	for _, home := range []string{"spec", "spec.hashing", "spec.routes[]"} {
		schema := s.at(steps(home))
		// Many objects have a name, so it says nothing of where it belongs.
		if _, ok := cmp.Or(schema.Items, schema).Properties[name]; ok && name != "name" {
			return home
		}
	}
	return ""
}

func suggest(word string, known []string) string {
	if near := closest(word, known); near != "" {
		return "did you mean " + near + "?"
	}
	return "use one of " + strings.Join(known, ", ")
}

func closest(word string, known []string) (best string) {
	least := len(word)/3 + 1
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < least {
			best, least = candidate, distance
		}
	}
	return best
}

func lastName(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

func valueAt(value any, path string) any {
	for _, step := range steps(path) {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[step]
		case []any:
			index, err := strconv.Atoi(step)
			if err != nil || index < 0 || index >= len(parent) {
				return nil
			}
			value = parent[index]
		default:
			return nil
		}
	}
	return value
}

func message(err *field.Error) string {
	switch err.BadValue.(type) {
	case nil, map[string]any, []any:
		return err.Detail
	}
	if err.Type != field.ErrorTypeInvalid {
		return err.Detail
	}
	return show(err.BadValue) + " is not valid: " + err.Detail
}

func show(value any) string {
	switch value.(type) {
	case nil:
		return "an empty entry"
	case map[string]any:
		return "an object"
	case []any:
		return "a list"
	case bool, int64, float64:
		return fmt.Sprint(value)
	default:
		return fmt.Sprintf("%.80q", value)
	}
}
