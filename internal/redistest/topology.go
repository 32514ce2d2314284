package redistest

import (
	"context"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

const (
	primaryName = "main"
	// Slots is how many a Cluster has.
	Slots = 16384
)

// Follow makes the server a replica of the one at address, and waits until it acknowledges writes.
func (s *Server) Follow(address string, primary *Server) {
	ginkgo.GinkgoHelper()
	host, port, _ := strings.Cut(address, ":")
	s.Do("REPLICAOF", host, port)
	eventually(func() string { return s.Do("INFO", "replication") }).Should(gomega.ContainSubstring("master_link_status:up"))
	primary.Do("SET", "followed-by", s.Addr)
	eventually(func() string { return s.Client.Get(context.Background(), "followed-by").Val() }).Should(gomega.Equal(s.Addr))
}

// Sentinel is a Sentinel process that alone decides on a failover.
type Sentinel struct{ *Server }

// StartSentinel watches primary, and returns once it knows a replica to promote.
func StartSentinel(program string, primary *Server, config ...string) *Sentinel {
	ginkgo.GinkgoHelper()
	s := &Sentinel{start(program, []string{"--sentinel"}, append([]string{
		"sentinel monitor " + primaryName + " 127.0.0.1 " + primary.port() + " 1",
		"sentinel down-after-milliseconds " + primaryName + " 1000",
		"sentinel failover-timeout " + primaryName + " 3000",
	}, config...))}
	eventually(func() string { return s.Do("SENTINEL", "REPLICAS", primaryName) }).Should(gomega.ContainSubstring("master-link-status:ok"))
	return s
}

// URL is the deployment's address as Hapax takes it.
func (s *Sentinel) URL() string { return "redis+sentinel://" + s.Addr + "/" + primaryName }

// Primary is the address that the Sentinel gives to clients.
func (s *Sentinel) Primary() string {
	return strings.Replace(strings.Trim(s.Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", primaryName), "[]"), " ", ":", 1)
}

// FailOver starts a failover by hand, as before maintenance.
func (s *Sentinel) FailOver() {
	ginkgo.GinkgoHelper()
	s.Do("SENTINEL", "FAILOVER", primaryName)
}

// Cluster is a Redis Cluster whose primaries share the slots evenly.
type Cluster struct {
	Primaries []*Server
	// Replicas is empty, or holds one for each primary.
	Replicas []*Server

	program string
}

// StartCluster returns once every node serves.
func StartCluster(program string, primaries int) *Cluster {
	ginkgo.GinkgoHelper()
	c := &Cluster{program: program}
	for i := range primaries {
		node := c.join()
		node.Do("CLUSTER", "ADDSLOTSRANGE", i*Slots/primaries, (i+1)*Slots/primaries-1)
		c.Primaries = append(c.Primaries, node)
	}
	for _, node := range c.Primaries {
		awaitServing(node)
	}
	return c
}

// AddReplicas gives each primary one.
func (c *Cluster) AddReplicas() {
	ginkgo.GinkgoHelper()
	for range c.Primaries {
		c.Replicas = append(c.Replicas, c.join())
	}
	for i, replica := range c.Replicas {
		id := c.Primaries[i].Do("CLUSTER", "MYID")
		eventually(func() error { return replica.Client.ClusterReplicate(context.Background(), id).Err() }).Should(gomega.Succeed())
	}
	for _, replica := range c.Replicas {
		eventually(func() string { return replica.Do("INFO", "replication") }).Should(gomega.ContainSubstring("master_link_status:up"))
		awaitServing(replica)
	}
}

func (c *Cluster) join() *Server {
	ginkgo.GinkgoHelper()
	node := Start(c.program, "cluster-enabled yes", "cluster-port "+freePort(), "cluster-require-full-coverage no", "cluster-allow-replica-migration no")
	node.Do("CLUSTER", "SET-CONFIG-EPOCH", len(c.Primaries)+len(c.Replicas)+1)
	for _, other := range c.Primaries {
		bus := other.Client.ConfigGet(context.Background(), "cluster-port").Val()["cluster-port"]
		node.Do("CLUSTER", "MEET", "127.0.0.1", other.port(), bus)
	}
	return node
}

func awaitServing(node *Server) {
	ginkgo.GinkgoHelper()
	eventually(func() string { return node.Do("CLUSTER", "INFO") }).Should(gomega.And(
		gomega.ContainSubstring("cluster_state:ok"), gomega.ContainSubstring("cluster_slots_ok:16384")))
}

// URL is the Cluster's address as Hapax takes it.
func (c *Cluster) URL() string {
	hosts := make([]string, len(c.Primaries))
	for i, node := range c.Primaries {
		hosts[i] = node.Addr
	}
	return "redis+cluster://" + strings.Join(hosts, ",")
}

// Migrate moves slots with their keys from one primary to another. It calls midway while the keys have moved and
// the slots have not, which is when clients are answered with ASK.
func (c *Cluster) Migrate(from, to *Server, slots []int, midway func()) {
	ginkgo.GinkgoHelper()
	fromID, toID := from.Do("CLUSTER", "MYID"), to.Do("CLUSTER", "MYID")
	for _, slot := range slots {
		to.Do("CLUSTER", "SETSLOT", slot, "IMPORTING", fromID)
		from.Do("CLUSTER", "SETSLOT", slot, "MIGRATING", toID)
		keys, err := from.Client.ClusterGetKeysInSlot(context.Background(), slot, 1<<20).Result()
		gomega.Expect(err).NotTo(gomega.HaveOccurred())
		for _, key := range keys {
			from.Do("MIGRATE", "127.0.0.1", to.port(), key, 0, Patience.Milliseconds())
		}
	}
	midway()
	for _, slot := range slots {
		to.Do("CLUSTER", "SETSLOT", slot, "NODE", toID)
		from.Do("CLUSTER", "SETSLOT", slot, "NODE", toID)
	}
}
