package envoyconfig

import (
	xdscorev3 "github.com/cncf/xds/go/xds/core/v3"
	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	matchingv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/matching/v3"
	compositev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/composite/v3"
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

// onStep runs filter only for a request that is marked with a step, or with one that starts so. Matching on the proxy's
// metadata would need extensions that Istio's Envoy lacks.
func onStep(filter proto.Message, prefix string) *matchingv3.ExtensionWithMatcher {
	return composite(&fieldMatcher{OnMatch: execute(filter), Predicate: headerMatches(wire.Step, prefix+anything)})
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
