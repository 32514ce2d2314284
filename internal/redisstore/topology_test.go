package redisstore_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/redisstore"
	"hapax.dev/hapax/internal/redistest"
)

var _ = DescribeTableSubtree("A replicated store", func(program string) {
	var primary, replica *redistest.Server
	var first *record.Claim
	BeforeEach(func() {
		primary, replica, first = redistest.Start(program), redistest.Start(program), newClaim()
		replica.Follow(primary.Addr, primary)
	})

	It("wins only what enough replicas hold, and replays without them", func() {
		s := open(redisstore.Options{URL: primary.URL(), MinReplicas: 1})
		s.run(first, completed)
		Expect(replica.Do("EXISTS", first.ID.RedisKey())).To(Equal("1"))

		replica.Kill()
		s = open(redisstore.Options{URL: primary.URL(), MinReplicas: 1, Timeout: 400 * time.Millisecond})
		Eventually(func() error { return s.try(newClaim()) }).Should(And(MatchError(ContainSubstring("only 0 of 1")), Not(MatchError(record.ErrNotApplied))))
		Eventually(s.Claim).WithArguments(ctx, retry(first)).Should(HaveField("Found.Answer", completed.Answer))
	})

	It("drops every connection to a demoted primary behind one address", func() {
		service := redistest.NewLink(primary.Addr)
		s := open(redisstore.Options{URL: service.URL()})
		const connections = 20
		var arrived, claims sync.WaitGroup
		arrived.Add(connections)
		service.Intercept(func(command redistest.Command) redistest.Fate {
			if command[0] == "evalsha" {
				arrived.Done()
				arrived.Wait()
			}
			return redistest.Deliver
		})
		for range connections {
			claims.Go(func() { _ = s.try(newClaim()) })
		}
		claims.Wait()
		service.Heal()

		replica.Do("REPLICAOF", "NO", "ONE")
		primary.Follow(replica.Addr, replica)
		service.Retarget(replica.Addr)
		s.win(first)
	})

	It("follows Sentinel to a new primary", func() {
		sentinel := redistest.StartSentinel(program, primary, "requirepass watch")
		s := open(redisstore.Options{URL: sentinel.URL(), SentinelPasswordFile: file("watch\n"), MinReplicas: 1})
		s.win(first)

		primary.Kill()
		Eventually(sentinel.Primary).Should(Equal(replica.Addr))
		Eventually(s.Finish).WithArguments(ctx, first, completed).Should(Succeed())
		Expect(s.lose(retry(first)).Answer).To(Equal(completed.Answer))
	})
}, Entry("on Redis", redistest.Redis), Entry("on Valkey", redistest.Valkey))

var _ = DescribeTableSubtree("A Cluster", Ordered, ContinueOnFailure, func(program string) {
	var cluster *redistest.Cluster
	var s store
	BeforeAll(func() {
		cluster = redistest.StartCluster(program, 3)
		s = open(redisstore.Options{URL: cluster.URL()})
	})

	// claimOn returns a claim that the given primary serves at the start, and its slot.
	claimOn := func(primary int) (*record.Claim, int) {
		for {
			c := newClaim()
			if slot := int(cluster.Primaries[0].Client.ClusterKeySlot(ctx, c.ID.RedisKey()).Val()); (slot+1)*3/redistest.Slots == primary {
				return c, slot
			}
		}
	}

	It("spreads keys with braces over its nodes, and finds them all", func() {
		first := newClaim()
		for i := range 90 {
			s.run(retry(first, withKey(fmt.Sprintf("{tenant}:%d", i))), failed)
		}
		for _, node := range cluster.Primaries {
			Expect(strconv.Atoi(node.Do("DBSIZE"))).To(BeNumerically(">", 5))
		}
		Expect(s.scan(first.ID.Space)).To(HaveLen(90))
		Eventually(s.events(first)).Should(HaveLen(90))
	})

	It("is checked for eviction on every primary", func() {
		Expect(s.Evicts(ctx)).To(BeFalse())
		cluster.Primaries[2].Do("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
		Expect(s.Evicts(ctx)).To(BeTrue())
	})

	It("says so when it is given as a single server", func() {
		elsewhere, _ := claimOn(1)
		Expect(open(redisstore.Options{URL: cluster.Primaries[0].URL()}).try(elsewhere)).To(MatchError(ContainSubstring("redis+cluster://")))
	})

	It("goes on with the other nodes while one is silent", func() {
		s := open(redisstore.Options{URL: cluster.URL(), Timeout: 500 * time.Millisecond})
		silent, _ := claimOn(2)
		healthy, _ := claimOn(1)
		Eventually(s.try).WithArguments(healthy).Should(Succeed())

		cluster.Primaries[2].Signal(syscall.SIGSTOP)
		Expect(s.try(silent)).NotTo(Succeed())
		Expect(s.try(silent)).To(MatchError(record.ErrNotApplied))
		Eventually(s.try).WithArguments(healthy).Should(Succeed())
		cluster.Primaries[2].Signal(syscall.SIGCONT)
		Eventually(s.try).WithArguments(silent).Should(Succeed())
	})

	It("keeps a run, and waits for the right replica, while a slot moves", func() {
		cluster.AddReplicas()
		s := open(redisstore.Options{URL: cluster.URL(), MinReplicas: 1})
		running, runningSlot := claimOn(0)
		fresh, freshSlot := claimOn(0)
		s.win(running)

		cluster.Migrate(cluster.Primaries[0], cluster.Primaries[1], []int{runningSlot, freshSlot}, func() {
			Expect(s.lose(retry(running)).State).To(Equal(record.Processing))
			s.win(fresh)
			// Redis hides from other commands the keys of a slot that it does not serve yet.
			count := func(node *redistest.Server) string {
				keys, _, _ := strings.Cut(node.Do("INFO", "keyspace"), ",")
				return keys
			}
			Expect(count(cluster.Replicas[1])).To(Equal(count(cluster.Primaries[1])))
		})
		Expect(s.Finish(ctx, running, completed)).To(Succeed())
		Expect(s.lose(retry(running)).Answer).To(Equal(completed.Answer))
		Expect(s.lose(retry(fresh)).State).To(Equal(record.Processing))
	})
}, Entry("of Redis", redistest.Redis), Entry("of Valkey", redistest.Valkey))
