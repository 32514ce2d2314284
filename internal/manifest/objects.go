package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"hapax.dev/hapax/api/v1alpha1"
)

const policyKind = "IdempotencyPolicy"

// object is one Kubernetes object of a file. The API server's libraries take its fields untyped.
type object struct {
	file   string
	syntax *yaml.Node
	fields map[string]any
}

func readObjects(file string, data []byte) (objects []object, mistakes Findings) {
	decoder := yaml.NewDecoder(bytes.NewReader(requoteJSON(data)))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, mistakes
		} else if err != nil {
			return objects, append(mistakes, syntaxMistake(file, data, err))
		}
		top := document.Content[0]
		if top.Tag == "!!null" {
			continue
		}
		if top.Kind != yaml.MappingNode {
			mistakes = append(mistakes, Finding{File: file, Line: top.Line, Message: "not a Kubernetes object: start each with apiVersion and kind, and put --- between them"})
			continue
		}
		fields, err := fieldsOf(top)
		if err != nil {
			mistakes = append(mistakes, syntaxMistake(file, data, err))
			continue
		}
		objects = append(objects, object{file, top, fields}.items()...)
	}
}

var jsonString = regexp.MustCompile(`"([^"\\]|\\.)*"`)

// requoteJSON rids a JSON file of the escapes that the YAML parser lacks, \/ and surrogate pairs, and keeps its lines.
func requoteJSON(data []byte) []byte {
	if !json.Valid(bytes.TrimPrefix(data, []byte("\uFEFF"))) {
		return data
	}
	return jsonString.ReplaceAllFunc(data, func(quoted []byte) []byte {
		var text string
		if json.Unmarshal(quoted, &text) != nil {
			return quoted
		}
		return strconv.AppendQuote(nil, text)
	})
}

// fieldsOf reads a mapping as kubectl does, by YAML 1.1, in which a bare "no" is not a string.
func fieldsOf(mapping *yaml.Node) (map[string]any, error) {
	// Decoding finds repeated keys while their lines are still known.
	if err := mapping.Decode(new(any)); err != nil {
		return nil, err
	}
	text, err := yaml.Marshal(mapping)
	if err != nil {
		return nil, err
	}
	var fields map[string]any
	return fields, kubeyaml.Unmarshal(text, &fields)
}

// items unpacks a list such as `kubectl get -o yaml` prints.
func (o object) items() []object {
	kind, _ := o.fields["kind"].(string)
	list, hasItems := o.fields["items"].([]any)
	if !hasItems || !strings.HasSuffix(kind, "List") {
		return []object{o}
	}
	var items []object
	for i, item := range list {
		fields, _ := item.(map[string]any)
		syntax, _ := o.nearest(fmt.Sprintf("items[%d]", i))
		items = append(items, object{o.file, syntax, fields}.items()...)
	}
	return items
}

var yamlLine = regexp.MustCompile(`line (\d+): (.*)`)

func syntaxMistake(file string, data []byte, err error) Finding {
	mistake := Finding{File: file, Message: strings.TrimPrefix(err.Error(), "yaml: ")}
	if match := yamlLine.FindStringSubmatch(mistake.Message); match != nil {
		mistake.Line, _ = strconv.Atoi(match[1])
		mistake.Message = match[2]
	}
	mistake.Message = fmt.Sprintf("not valid YAML or JSON (%s): %s", mistake.Message, syntaxCure(mistake.Message, data))
	return mistake
}

var foreignMarkup = regexp.MustCompile("(?m)^\\s*(```|//)")

func syntaxCure(message string, data []byte) string {
	switch {
	case strings.Contains(message, "already defined"):
		return "keep one of the two, or put --- between objects"
	case strings.Contains(message, "UTF-"), strings.Contains(message, "control characters"):
		return "save the file as UTF-8 text"
	case bytes.ContainsRune(data, '\u00a0'):
		return "the file has no-break spaces, as text copied from a web page may: replace them with plain ones"
	case foreignMarkup.Match(data):
		return "remove the lines that start with ``` or //"
	default:
		return "check the indentation near here, use no tabs, and quote any value that has one of * [ ] { } , : #"
	}
}

// recognize tells a policy from another object. A near miss is an error, or a typo would leave a route unprotected.
func recognize(fields map[string]any) (ours bool, errs field.ErrorList) {
	apiVersion, _ := fields["apiVersion"].(string)
	kind, _ := fields["kind"].(string)
	if kind == "" && apiVersion == "" {
		return false, field.ErrorList{remark("", "this document has no apiVersion and kind: add them, or remove the --- above it")}
	}
	group, _, _ := strings.Cut(apiVersion, "/")
	if !strings.EqualFold(group, v1alpha1.GroupVersion.Group) &&
		levenshtein.ComputeDistance(strings.ToLower(kind), strings.ToLower(policyKind)) > 4 {
		return false, nil
	}
	if apiVersion != v1alpha1.GroupVersion.String() {
		errs = append(errs, field.Invalid(field.NewPath("apiVersion"), apiVersion, "write "+v1alpha1.GroupVersion.String()))
	}
	if kind != policyKind {
		errs = append(errs, field.Invalid(field.NewPath("kind"), kind, "write "+policyKind))
	}
	return true, errs
}

func (o object) locate(errs field.ErrorList) Findings {
	var findings Findings
	for _, err := range errs {
		_, line := o.nearest(err.Field)
		findings = append(findings, Finding{File: o.file, Line: line, Field: err.Field, Message: message(err)})
	}
	return findings
}

// nearest follows a path such as spec.routes[0].name for as far as the file has it.
func (o object) nearest(path string) (node *yaml.Node, line int) {
	node, line = o.syntax, o.syntax.Line
	for _, step := range steps(path) {
		label, value := child(node, step)
		if value == nil {
			break
		}
		node, line = value, label.Line
	}
	return node, line
}

func child(parent *yaml.Node, step string) (label, value *yaml.Node) {
	for i, node := range parent.Content {
		if parent.Kind == yaml.SequenceNode && strconv.Itoa(i) == step {
			return node, node
		}
		if parent.Kind == yaml.MappingNode && i%2 == 0 && node.Value == step {
			return node, parent.Content[i+1]
		}
	}
	return nil, nil
}

func steps(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
}
