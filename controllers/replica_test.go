package controllers_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/snapshot"
)

// testReplica is the part of a proxy pod that the operator deals with: a real watcher, behind a real port.
type testReplica struct {
	name     string
	cluster  *testCluster
	registry policy.Registry
	watcher  *snapshot.Watcher
	server   *httptest.Server
	cancel   context.CancelFunc

	// lagging holds back whatever the API server sends.
	lagging sync.RWMutex
	// cutOff breaks each connection to the API server as soon as it carries anything.
	cutOff atomic.Bool
	breaks atomic.Int32
}

func (c *testCluster) startWatcher(name string) *testReplica {
	r := &testReplica{name: name, cluster: c}
	config := rest.CopyConfig(c.asProxy)
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return faultyConn{conn, r}, err
	}
	r.watcher = must(snapshot.NewWatcher(config, home, &r.registry, c.log))
	var running context.Context
	running, r.cancel = context.WithCancel(ctx)
	go r.watcher.Run(running)

	mux := http.NewServeMux()
	mux.Handle(snapshot.ConfirmationPattern, r.watcher)
	r.server = httptest.NewServer(mux)
	return r
}

func (c *testCluster) startReplica(name string) *testReplica {
	r := c.startWatcher(name)
	Eventually(r.watcher.Synced).WithTimeout(time.Minute).Should(BeTrue())
	c.create(home, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %s, labels: {app: proxy}}
spec: {containers: [{name: proxy, image: hapax, ports: [{name: metrics, containerPort: %d}]}]}`, name, r.server.Listener.Addr().(*net.TCPAddr).Port))
	r.setReady(corev1.ConditionTrue)
	return r
}

func (r *testReplica) pod() *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: r.name}}
}

func (r *testReplica) setReady(ready corev1.ConditionStatus) {
	pod := r.pod()
	pod.Status = corev1.PodStatus{PodIP: "127.0.0.1", Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}}
	Expect(r.cluster.Status().Patch(ctx, pod, client.MergeFrom(r.pod()))).To(Succeed())
}

func (r *testReplica) stop() {
	r.cancel()
	r.server.Close()
	Expect(client.IgnoreNotFound(r.cluster.Delete(ctx, r.pod()))).To(Succeed())
}

// route says which route a POST to path gets on a target, as policy/route; or else "passes" or "refused".
func (r *testReplica) route(target, path string) string {
	found, known := r.registry.Lookup(target)
	if !known {
		return "refused"
	}
	if route := found.Router.Match(http.MethodPost, "shop.example", path); route != nil {
		return route.Policy.Name + "/" + route.Name
	}
	return "passes"
}

type faultyConn struct {
	net.Conn

	replica *testReplica
}

func (c faultyConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	c.replica.lagging.RLock()
	defer c.replica.lagging.RUnlock()
	if c.replica.cutOff.Load() {
		c.replica.breaks.Add(1)
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

func fetch(address, path string) (string, error) {
	response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)))
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("status %d", response.StatusCode)
	}
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
