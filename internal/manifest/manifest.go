// Package manifest reads policy files, and checks them offline with the API server's own libraries.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/policy"
)

// Options says what the policies are meant for.
type Options struct {
	// Cluster requires targetRefs, as the API server does.
	Cluster bool
	// Previous holds the policies as they are now. One of the same name is checked as an edit of it.
	Previous []*v1alpha1.IdempotencyPolicy
}

// Report is what Check found in one file.
type Report struct {
	// Policies are the valid ones, with the schema's defaults applied.
	Policies []*v1alpha1.IdempotencyPolicy
	Mistakes Findings
	// Notes are about valid policies that may not do what their author meant.
	Notes Findings
}

// Load returns the policies of a YAML or JSON file, or else its mistakes as Findings. The name is only for messages.
func Load(name string, data []byte, opts Options) ([]*v1alpha1.IdempotencyPolicy, error) {
	report := Check(name, data, opts)
	if len(report.Mistakes) > 0 {
		return nil, report.Mistakes
	}
	return report.Policies, nil
}

// Check is Load with everything that was found. Objects of other kinds are passed over.
func Check(name string, data []byte, opts Options) Report {
	objects, mistakes := readPolicies(name, data)
	report := Report{Mistakes: mistakes}
	for _, object := range objects {
		report.add(object, opts)
	}
	if len(report.Policies)+len(report.Mistakes) == 0 {
		message := fmt.Sprintf("no policy here: one starts with apiVersion: %s and kind: %s", v1alpha1.GroupVersion, policyKind)
		report.Mistakes = Findings{{File: name, Message: message}}
	}
	slices.SortStableFunc(report.Mistakes, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
	return report
}

// LoadStored reads policies as a cluster holds them: there may be none, and they need not compile.
func LoadStored(name string, data []byte) (policies []*v1alpha1.IdempotencyPolicy, err error) {
	objects, mistakes := readPolicies(name, data)
	for _, object := range objects {
		source, errs := admit(object.fields, Options{})
		policies, mistakes = append(policies, source), append(mistakes, object.locate(errs)...)
	}
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	return policies, nil
}

func readPolicies(name string, data []byte) (policies []object, mistakes Findings) {
	objects, mistakes := readObjects(name, data)
	for _, object := range objects {
		if ours, errs := recognize(object.fields); len(errs) > 0 {
			mistakes = append(mistakes, object.locate(errs)...)
		} else if ours {
			policies = append(policies, object)
		}
	}
	return policies, mistakes
}

func (r *Report) add(object object, opts Options) {
	source, errs := admit(object.fields, opts)
	var compiled *policy.Policy
	if len(errs) == 0 {
		compiled, errs = compile(source)
	}
	if len(errs) == 0 && find(r.Policies, source.Namespace, source.Name) != nil {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), source.Name,
			"an earlier policy in this file has the same name, and this one would replace it: rename one"))
	}
	if len(errs) > 0 {
		r.Mistakes = append(r.Mistakes, object.locate(errs)...)
		return
	}
	r.Policies = append(r.Policies, source)
	r.Notes = append(r.Notes, object.locate(notes(source, compiled))...)
}

// admit does to an object what the API server does before it stores one.
func admit(fields map[string]any, opts Options) (*v1alpha1.IdempotencyPolicy, field.ErrorList) {
	delete(fields, "status")
	schema := policySchema()
	unknown := schema.normalize(fields)
	meta, metaErrs := checkMetadata(fields)

	var previous map[string]any
	if old := find(opts.Previous, meta.Namespace, meta.Name); old != nil {
		var err error
		if previous, err = runtime.DefaultUnstructuredConverter.ToUnstructured(old); err != nil {
			return nil, field.ErrorList{field.InternalError(nil, err)}
		}
	}
	errs := schema.explain(fields, unknown, slices.Concat(metaErrs, schema.validate(fields, previous, opts.Cluster)))
	if len(errs) > 0 {
		return nil, errs
	}

	source := &v1alpha1.IdempotencyPolicy{}
	delete(fields, "status") // The schema's default put it back.
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, source); err != nil {
		return nil, field.ErrorList{field.InternalError(nil, err)}
	}
	source.Namespace = cmp.Or(source.Namespace, metav1.NamespaceDefault)
	return source, nil
}

func compile(source *v1alpha1.IdempotencyPolicy) (*policy.Policy, field.ErrorList) {
	compiled, err := policy.Compile(source)
	if err == nil {
		return compiled, nil
	}
	var errs field.ErrorList
	for _, cause := range utilerrors.Flatten(utilerrors.NewAggregate([]error{err})).Errors() {
		fieldErr, ok := errors.AsType[*field.Error](cause)
		if !ok {
			fieldErr = field.InternalError(field.NewPath("spec"), cause)
		}
		errs = append(errs, fieldErr)
	}
	return nil, errs
}

func find(policies []*v1alpha1.IdempotencyPolicy, namespace, name string) *v1alpha1.IdempotencyPolicy {
	for _, candidate := range policies {
		if candidate.Namespace == namespace && candidate.Name == name {
			return candidate
		}
	}
	return nil
}
