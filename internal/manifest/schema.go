package manifest

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"hapax.dev/hapax/config/crd"
)

// schema is the CRD, compiled as the API server compiles it.
type schema struct {
	structure *structural.Structural
	openAPI   validation.SchemaValidator
	rules     *cel.Validator
}

// policySchema panics only if the embedded CRD is broken, which no user can cause.
var policySchema = sync.OnceValue(func() *schema {
	var definition apiextensionsv1.CustomResourceDefinition
	utilruntime.Must(kubeyaml.Unmarshal([]byte(crd.IdempotencyPolicy), &definition))
	var properties apiextensions.JSONSchemaProps
	utilruntime.Must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(
		definition.Spec.Versions[0].Schema.OpenAPIV3Schema, &properties, nil))

	structure, err := structural.NewStructural(&properties)
	utilruntime.Must(err)
	openAPI, _, err := validation.NewSchemaValidator(&properties)
	utilruntime.Must(err)
	return &schema{structure, openAPI, cel.NewValidator(structure, true, celconfig.PerCallLimit)}
})

// normalize applies defaults, drops nulls and unknown fields, and returns the paths of the unknown ones.
func (s *schema) normalize(fields map[string]any) []string {
	unknown := pruning.PruneWithOptions(fields, s.structure, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(fields, s.structure)
	defaulting.Default(fields, s.structure)
	return unknown
}

func checkMetadata(fields map[string]any) (*metav1.ObjectMeta, field.ErrorList) {
	meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(fields, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return &metav1.ObjectMeta{}, field.ErrorList{remark("metadata", "names, labels and annotations are strings, so quote any that looks like a number or like true (%v)", err)}
	}
	meta = cmp.Or(meta, &metav1.ObjectMeta{})
	meta.Namespace = cmp.Or(meta.Namespace, metav1.NamespaceDefault)
	errs := metavalidation.ValidateObjectMeta(meta, true, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	for _, path := range unknown {
		errs = append(errs, remark(path, "unknown field: %s", suggest(lastName(path), []string{"name", "namespace", "labels", "annotations"})))
	}
	return meta, errs
}

// validate checks a new object, or an edit if previous is not nil.
//
//nolint:contextcheck,nolintlint // The rules wait for nothing, and their cost has a budget.
func (s *schema) validate(fields, previous map[string]any, cluster bool) field.ErrorList {
	errs := slices.Concat(
		validation.ValidateCustomResource(nil, fields, s.openAPI),
		listtype.ValidateListSetsAndMaps(nil, s.structure, fields))
	errs = slices.DeleteFunc(errs, func(err *field.Error) bool {
		return !cluster && err.Field == "spec.targetRefs" && err.Type == field.ErrorTypeRequired
	})
	if slices.ContainsFunc(errs, breaksRules) {
		return errs
	}
	// A nil map is not nil to the validator.
	var old any
	if previous != nil {
		old = previous
	}
	ruleErrs, _ := s.rules.Validate(context.Background(), nil, s.structure, fields, old, celconfig.RuntimeCELCostBudget)
	return append(errs, ruleErrs...)
}

// breaksRules tells the errors after which the API server runs no CEL rule, as the rules take the shape for granted.
func breaksRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}

// at returns the schema of the field that the steps lead to, or nil.
func (s *schema) at(steps []string) *structural.Structural {
	current := s.structure
	for _, step := range steps {
		if property, ok := current.Properties[step]; ok {
			current = &property
		} else if current = current.Items; current == nil {
			return nil
		}
	}
	return current
}
