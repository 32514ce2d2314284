package chaos_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "hapax.dev/hapax/internal/testbed"
)

var executions = []string{"Detached", "Inline"}

// eachExecution has a route /Detached/NAME and a route /Inline/NAME for each of these settings.
var eachExecution = func() string {
	var routes strings.Builder
	for i, execution := range executions {
		for name, settings := range map[string]string{"pay": "", "patient": ", waitForResult: 1m", "hurried": ", timeout: 1s"} {
			fmt.Fprintf(&routes, "  - {name: %[1]s%[2]d, path: {value: /%[3]s/%[1]s}, execution: %[3]s%[4]s}\n", name, i, execution, settings)
		}
	}
	return Policy("  scope: [{from: Shared}]\n  routes:\n" + routes.String())
}()

// payments are new requests to a route, one for each execution, so that one fault tries both.
func payments(route string) (requests []Request) {
	for _, execution := range executions {
		requests = append(requests, Request{Target: "/" + execution + "/" + route, Key: NewKey(), Body: `{"amount":100}`})
	}
	return requests
}

// underWay returns once the requests are held inside the service.
func underWay(bed *Bed, requests []Request) (calls []*Call, gate *Gate) {
	GinkgoHelper()
	gate, before := bed.Service.Hold(), bed.Service.Runs()
	for _, request := range requests {
		calls = append(calls, bed.Begin(request))
	}
	Eventually(bed.Service.Runs).Should(Equal(before + len(requests)))
	return calls, gate
}

func sendAll(bed *Bed, requests []Request) (responses []Response) {
	GinkgoHelper()
	for _, request := range requests {
		responses = append(responses, bed.Send(request))
	}
	return responses
}

// expectAnsweredAndKept checks that each call gets the service's answer, and that bed then replays it.
func expectAnsweredAndKept(bed *Bed, calls []*Call, requests []Request) {
	GinkgoHelper()
	for i, call := range calls {
		first := call.Wait()
		Expect(first).To(BeFresh(201), requests[i].Target)
		Eventually(bed.Send).WithArguments(requests[i]).Should(BeReplayOf(first), requests[i].Target)
	}
}
