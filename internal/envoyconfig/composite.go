package envoyconfig

import (
	xdscorev3 "github.com/cncf/xds/go/xds/core/v3"
	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	matchingv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/matching/v3"
	compositev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/composite/v3"
	inputsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/matching/common_inputs/network/v3"
	metadatav3 "github.com/envoyproxy/go-control-plane/envoy/extensions/matching/input_matchers/metadata/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/proto"

	"hapax.dev/hapax/internal/wire"
)

type (
	predicate     = xdsmatcherv3.Matcher_MatcherList_Predicate
	predicateList = xdsmatcherv3.Matcher_MatcherList_Predicate_PredicateList
	oneCondition  = xdsmatcherv3.Matcher_MatcherList_Predicate_SinglePredicate
	fieldMatcher  = xdsmatcherv3.Matcher_MatcherList_FieldMatcher
)

// composite runs the filter of the first rule that matches, and none otherwise.
func composite(rules ...*fieldMatcher) *matchingv3.ExtensionWithMatcher {
	return &matchingv3.ExtensionWithMatcher{
		ExtensionConfig: extension("composite", &compositev3.Composite{}),
		XdsMatcher:      &xdsmatcherv3.Matcher{MatcherType: matcherList(rules...)},
	}
}

// onStep runs filter only when the proxy has asked for one of the steps. Unlike a header, metadata cannot come from a caller.
func onStep(filter proto.Message, steps ...string) *matchingv3.ExtensionWithMatcher {
	var values []*matcherv3.ValueMatcher
	for _, step := range steps {
		values = append(values, &matcherv3.ValueMatcher{MatchPattern: &matcherv3.ValueMatcher_StringMatch{
			StringMatch: &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Exact{Exact: step}},
		}})
	}
	value := values[0]
	if len(values) > 1 {
		value = &matcherv3.ValueMatcher{MatchPattern: &matcherv3.ValueMatcher_OrMatch{OrMatch: &matcherv3.OrMatcher{ValueMatchers: values}}}
	}
	return composite(&fieldMatcher{OnMatch: execute(filter), Predicate: single(&oneCondition{
		Input: xdsExtension("step", &inputsv3.DynamicMetadataInput{
			Filter: wire.Namespace,
			Path:   []*inputsv3.DynamicMetadataInput_PathSegment{{Segment: &inputsv3.DynamicMetadataInput_PathSegment_Key{Key: wire.MetadataStep}}},
		}),
		Matcher: &xdsmatcherv3.Matcher_MatcherList_Predicate_SinglePredicate_CustomMatch{
			CustomMatch: xdsExtension("step", &metadatav3.Metadata{Value: value}),
		},
	})})
}

func matcherList(rules ...*fieldMatcher) *xdsmatcherv3.Matcher_MatcherList_ {
	return &xdsmatcherv3.Matcher_MatcherList_{MatcherList: &xdsmatcherv3.Matcher_MatcherList{Matchers: rules}}
}

func nested(matcher *xdsmatcherv3.Matcher) *xdsmatcherv3.Matcher_OnMatch {
	return &xdsmatcherv3.Matcher_OnMatch{OnMatch: &xdsmatcherv3.Matcher_OnMatch_Matcher{Matcher: matcher}}
}

func execute(filter proto.Message) *xdsmatcherv3.Matcher_OnMatch {
	return &xdsmatcherv3.Matcher_OnMatch{OnMatch: &xdsmatcherv3.Matcher_OnMatch_Action{
		Action: xdsExtension("execute", &compositev3.ExecuteFilterAction{TypedConfig: extension("hapax", filter)}),
	}}
}

func headerMatches(name, expression string) *predicate {
	return single(&oneCondition{
		Input: xdsExtension("header", &matcherv3.HttpRequestHeaderMatchInput{HeaderName: name}),
		Matcher: &xdsmatcherv3.Matcher_MatcherList_Predicate_SinglePredicate_ValueMatch{ValueMatch: &xdsmatcherv3.StringMatcher{
			MatchPattern: &xdsmatcherv3.StringMatcher_SafeRegex{SafeRegex: &xdsmatcherv3.RegexMatcher{
				EngineType: &xdsmatcherv3.RegexMatcher_GoogleRe2{GoogleRe2: &xdsmatcherv3.RegexMatcher_GoogleRE2{}},
				Regex:      expression,
			}},
		}},
	})
}

func single(condition *oneCondition) *predicate {
	return &predicate{MatchType: &xdsmatcherv3.Matcher_MatcherList_Predicate_SinglePredicate_{SinglePredicate: condition}}
}

func not(condition *predicate) *predicate {
	return &predicate{MatchType: &xdsmatcherv3.Matcher_MatcherList_Predicate_NotMatcher{NotMatcher: condition}}
}

func allOf(conditions ...*predicate) *predicate {
	return &predicate{MatchType: &xdsmatcherv3.Matcher_MatcherList_Predicate_AndMatcher{AndMatcher: &predicateList{Predicate: conditions}}}
}

func anyOf(conditions ...*predicate) *predicate {
	if len(conditions) == 1 { // Envoy refuses a list of one.
		return conditions[0]
	}
	return &predicate{MatchType: &xdsmatcherv3.Matcher_MatcherList_Predicate_OrMatcher{OrMatcher: &predicateList{Predicate: conditions}}}
}

func xdsExtension(name string, config proto.Message) *xdscorev3.TypedExtensionConfig {
	return &xdscorev3.TypedExtensionConfig{Name: name, TypedConfig: pack(config)}
}
