//go:build bench

package bench

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	filterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"

	"hapax.dev/hapax/internal/envoyconfig"
	"hapax.dev/hapax/internal/redistest"
	. "hapax.dev/hapax/internal/testbed"
)

// stack is an Envoy with all that stands behind it.
type stack struct {
	address, service string
	// pids are by the columns of the report.
	pids map[string]int
	// tidy drops the records of a round.
	tidy func()
}

// contender is one row of the report.
type contender struct {
	name string
	// baseline names the contender that this one is compared with.
	baseline string
	stack    stack
	path     string
	replays  bool
	// smallOnly is for a contender that is not about bodies.
	smallOnly bool
}

func contenders() []contender {
	const alone, noOp, inline, detached = "Envoy alone", "No-op ext_proc", "Inline", "Detached"
	echo := start("bench-service")
	few, many, full := hapaxStack(echo, 0), hapaxStack(echo, 998), hapaxStack(echo, 0)
	full.tidy = func() {}
	return []contender{
		{name: alone, baseline: noOp, stack: plainStack(echo), path: "/other"},
		{name: noOp, baseline: noOp, stack: floorStack(echo), path: "/other"},
		{name: inline, baseline: noOp, stack: few.stack, path: "/v1/inline"},
		{name: detached, baseline: noOp, stack: few.stack, path: "/v1/detached"},
		{name: "Replay", baseline: noOp, stack: few.stack, path: "/v1/detached", replays: true},
		{name: "Unmatched", baseline: alone, stack: few.stack, path: "/v1/other"},
		{name: "Fiber's middleware", baseline: noOp, stack: fiberStack(), path: "/other"},
		{name: "Detached, 1,000 routes", baseline: detached, stack: many.stack, path: "/v1/detached", smallOnly: true},
		{name: "Unmatched, 1,000 routes", baseline: alone, stack: many.stack, path: "/v1/other", smallOnly: true},
		{name: "Detached, a million records", baseline: detached, stack: full.filled(*records), path: "/v1/detached", smallOnly: true},
	}
}

type server struct {
	address string
	pid     int
}

// start runs a program that takes its address first.
func start(program string, args ...string) server {
	address := FreeAddress()
	session, err := gexec.Start(exec.Command(program, append([]string{address}, args...)...), nil, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { <-session.Kill().Exited })
	Eventually(func() error {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	}).Should(Succeed())
	return server{address, session.Command.Process.Pid}
}

// envoyWith is the standalone Envoy with other filters in place of Hapax's.
func envoyWith(service server, processor string, filters ...*hcmv3.HttpFilter) stack {
	listen := FreeAddress()
	config := envoyconfig.Standalone{
		Listen: Address(listen), Upstream: envoyconfig.Upstream{Scheme: "http", Address: Address(service.address)},
		Proxies: []envoyconfig.Address{Address(processor)},
	}.Bootstrap()
	EditManager(config.GetStaticResources().GetListeners()[0], func(manager *hcmv3.HttpConnectionManager) {
		manager.HttpFilters = slices.Replace(manager.GetHttpFilters(), 0, len(manager.GetHttpFilters())-1, filters...)
	})
	return stack{address: listen, service: service.address, pids: map[string]int{"Envoy": StartEnvoy(config).PID(), "service": service.pid}, tidy: func() {}}
}

func plainStack(service server) stack { return envoyWith(service, FreeAddress()) }

func floorStack(service server) stack {
	config, err := anypb.New(&filterv3.ExternalProcessor{
		GrpcService: &corev3.GrpcService{TargetSpecifier: &corev3.GrpcService_EnvoyGrpc_{
			EnvoyGrpc: &corev3.GrpcService_EnvoyGrpc{ClusterName: envoyconfig.StandalonePlane("").ProxyCluster},
		}},
		MessageTimeout: durationpb.New(redistest.Patience),
		ProcessingMode: &filterv3.ProcessingMode{RequestBodyMode: filterv3.ProcessingMode_BUFFERED, ResponseBodyMode: filterv3.ProcessingMode_BUFFERED},
	})
	Expect(err).NotTo(HaveOccurred())
	processor := start("bench-floor")
	floor := envoyWith(service, processor.address, &hcmv3.HttpFilter{Name: "no-op", ConfigType: &hcmv3.HttpFilter_TypedConfig{TypedConfig: config}})
	floor.pids["ext_proc"] = processor.pid
	return floor
}

func fiberStack() stack {
	program, redis := filepath.Join(TempDir(), "fiber"), redistest.Start(redistest.Redis)
	output, err := exec.Command("go", "-C", "fiber", "build", "-o", program).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(output))
	return plainStack(start(program, redis.URL())).with(redis)
}

func (s stack) with(redis *redistest.Server) stack {
	_, rest, _ := strings.Cut(redis.Do("info", "server"), "process_id:")
	pid, err := strconv.Atoi(strings.Fields(rest)[0])
	Expect(err).NotTo(HaveOccurred())
	s.pids["Redis"], s.tidy = pid, func() { redis.Do("flushall") }
	return s
}

type hapax struct {
	stack
	bed *Bed
}

// hapaxStack has the two routes that are measured, after so many others.
func hapaxStack(service server, otherRoutes int) hapax {
	var spec strings.Builder
	spec.WriteString("  scope: [{from: Shared}]\n  routes:\n")
	for i := range otherRoutes {
		fmt.Fprintf(&spec, "  - {name: route-%d, path: {type: Template, value: '/v1/resource-%d/{id}/orders'}}\n", i, i)
	}
	spec.WriteString("  - {name: inline, path: {value: /v1/inline}, execution: Inline}\n  - {name: detached, path: {value: /v1/detached}}")

	bed := Start(Options{Policy: Policy(spec.String()), Upstream: service.address})
	pids := map[string]int{"Envoy": bed.Envoy.PID(), "ext_proc": bed.Replicas[0].Command.Process.Pid, "service": service.pid}
	return hapax{stack{address: strings.TrimPrefix(bed.URL, "http://"), service: service.address, pids: pids}.with(bed.Redis), bed}
}

// filled copies one real record under so many keys.
func (h hapax) filled(count int) stack {
	const batch = 50_000
	Expect(h.bed.Send(Request{Target: "/v1/detached", Key: NewKey(), Body: string(order(smallBody))})).To(BeFresh(201))
	model := h.bed.Redis.Do("randomkey")
	for from := 0; from < count; from += batch {
		h.bed.Redis.Do("eval", `local record = redis.call("get", KEYS[1])
			for i = ARGV[1], ARGV[2] - 1 do redis.call("set", KEYS[1]:sub(1, -9) .. string.format("%08d", i), record, "ex", 86400) end
			return 0`, 1, model, from, min(from+batch, count))
	}
	Expect(h.bed.Redis.Do("dbsize")).To(Equal(strconv.Itoa(count + 1)))
	return h.stack
}
