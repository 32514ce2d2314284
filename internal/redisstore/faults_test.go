package redisstore_test

import (
	"context"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/google/uuid"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/redisstore"
	"hapax.dev/hapax/internal/redistest"
)

// nextScript meets the next script with fault, and lets all else through.
func nextScript(link *redistest.Link, fault func() redistest.Fate) {
	var met atomic.Bool
	link.Intercept(func(command redistest.Command) redistest.Fate {
		if command.Key() == "" || met.Swap(true) {
			return redistest.Deliver
		}
		return fault()
	})
}

func loseReply() redistest.Fate { return redistest.LoseReply }

var _ = DescribeTableSubtree("A store under faults", func(program string) {
	var (
		server *redistest.Server
		link   *redistest.Link
		s      store
		first  *record.Claim
	)
	BeforeEach(func() {
		server = redistest.Start(program)
		link = redistest.NewLink(server.Addr)
		s, first = open(redisstore.Options{URL: link.URL()}), newClaim()
		// Loads the scripts.
		s.run(newClaim(), completed)
	})

	It("needs two commands for a run and one for a replay", func() {
		var commands atomic.Int32
		link.Intercept(func(redistest.Command) redistest.Fate { commands.Add(1); return redistest.Deliver })
		s.run(first, completed)
		Expect(commands.Load()).To(BeEquivalentTo(2))
		s.lose(retry(first))
		Expect(commands.Load()).To(BeEquivalentTo(3))
	})

	It("knows its own claim and answer when their replies are lost", func() {
		nextScript(link, loseReply)
		s.win(first)
		nextScript(link, loseReply)
		Expect(s.Finish(ctx, first, completed)).To(Succeed())
		Expect(s.lose(retry(first))).To(And(HaveField("Attempts", 1), HaveField("Answer", completed.Answer)))
	})

	It("refuses a claim that arrives after its release", func() {
		arrive := make(chan struct{})
		nextScript(link, func() redistest.Fate { <-arrive; return redistest.Deliver })
		impatient, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		_, err := s.Claim(impatient, first)
		Expect(err).To(And(HaveOccurred(), Not(MatchError(record.ErrNotApplied))))
		Expect(s.Release(ctx, first)).To(Succeed())

		server.Do("CONFIG", "RESETSTAT")
		close(arrive)
		Eventually(func() string { return server.Do("INFO", "commandstats") }).Should(ContainSubstring("cmdstat_evalsha"))
		s.win(retry(first))
	})

	It("survives an emptied script cache", func() {
		s.win(first)
		server.Do("SCRIPT", "FLUSH")
		Expect(s.Finish(ctx, first, completed)).To(Succeed())
		Expect(s.lose(retry(first)).Answer).To(Equal(completed.Answer))
	})

	It("takes no new claim while Redis is full, but ends the runs that it has", func() {
		released, lapsed := retry(first, withKey("released")), retry(first, withKey("lapsed"))
		s.win(first)
		s.win(released)
		s.abandon(lapsed)
		server.Do("CONFIG", "SET", "maxmemory", 1)

		Expect(s.try(newClaim())).To(And(MatchError(record.ErrNotApplied), MatchError(ContainSubstring("Redis is full"))))
		s.win(first)
		Expect(s.Renew(ctx, first)).To(Succeed())
		Expect(s.Finish(ctx, first, failed)).To(Succeed())
		Expect(s.try(retry(first, ifFailed))).To(MatchError(record.ErrNotApplied))
		Expect(s.lose(retry(first)).Answer).To(Equal(failed.Answer))
		Expect(s.lose(retry(lapsed)).Cause).To(Equal(record.OwnerDied))
		Expect(s.Release(ctx, released)).To(Succeed())
		Expect(s.Free(ctx, s.show(lapsed), "")).To(MatchError(redisstore.ErrNotLogged))

		server.Do("CONFIG", "SET", "maxmemory", 0)
		s.win(retry(released))
		s.win(retry(lapsed))
	})

	It("refuses at once after one step has met silence, and recovers by itself", func() {
		s = open(redisstore.Options{URL: server.URL(), Timeout: 300 * time.Millisecond})
		server.Signal(syscall.SIGSTOP)
		Expect(s.try(first)).To(And(HaveOccurred(), Not(MatchError(record.ErrNotApplied))))
		Expect(s.try(newClaim())).To(MatchError(record.ErrNotApplied))
		server.Signal(syscall.SIGCONT)
		Eventually(s.try).WithArguments(newClaim()).Should(Succeed())
	})

	It("sends only four large answers at a time, and holds up nothing else for them", func() {
		large := record.Ending{State: record.Completed, Answer: &record.Answer{Status: 201, Body: lineItems(500 << 10)}}
		var sent atomic.Int64
		held := make(chan struct{})
		link.Intercept(func(command redistest.Command) redistest.Fate {
			if command.Key() != "" && len(command[5]) > 100<<10 {
				sent.Add(1)
				<-held
			}
			return redistest.Deliver
		})
		const answers = 8
		stored := make(chan error, answers)
		for range answers {
			go func() { stored <- s.Finish(ctx, newClaim(), large) }()
		}
		Eventually(sent.Load).Should(BeNumerically(">=", 4))
		s.run(first, completed)
		Consistently(sent.Load).Should(BeEquivalentTo(4))
		close(held)
		for range answers {
			Expect(<-stored).To(Or(Succeed(), MatchError(record.ErrNotApplied)))
		}
	})

	It("opens without Redis", func() {
		server.Kill()
		s = open(redisstore.Options{URL: server.URL()})
		Expect(s.Ping(ctx)).To(MatchError(syscall.ECONNREFUSED))
		Expect(s.try(first)).To(MatchError(syscall.ECONNREFUSED))
		server.Restart()
		Eventually(s.try).WithArguments(first).Should(Succeed())
		Expect(s.Ping(ctx)).To(Succeed())
	})

	It("sees an evicting policy where CONFIG is not allowed", func() {
		server.Do("ACL", "SETUSER", "default", "-config")
		Expect(s.Evicts(ctx)).To(BeFalse())
		server.Do("CONFIG", "SET", "maxmemory-policy", "volatile-ttl")
		Expect(s.Evicts(ctx)).To(BeTrue())
	})

	It("caps failed_events, and reads it in pages", func() {
		key := first.ID.EventsKey()
		server.Do("EVAL", `for i = 1, 10500 do redis.call('XADD', KEYS[1], '*', 'key', i) end return 1`, 1, key)
		s.run(first, failed)
		Eventually(func() time.Duration { return server.Client.TTL(ctx, key).Val() }).Should(BeNumerically(">", 29*24*time.Hour))

		events, err := s.Events(ctx, first.ID.Space, "")
		Expect(err).NotTo(HaveOccurred())
		Expect(len(events)).To(BeNumerically("~", 10_050, 50))
		Expect(s.Events(ctx, first.ID.Space, events[len(events)-2].ID)).To(HaveExactElements(HaveField("Key", "order-1")))
	})

	It("needs at most 400 bytes of Redis memory for a record, beyond its answer", func() {
		const records, answerSize = 3000, 260
		used := func() int {
			bytes, err := strconv.Atoi(server.Client.InfoMap(ctx, "memory").Item("Memory", "used_memory"))
			Expect(err).NotTo(HaveOccurred())
			return bytes
		}
		first.ID.Keyspace = "wallet"
		first.Request = record.Request{Route: "deposit", Method: "POST", Path: "/wallets/12345678/deposits", RequestID: uuid.NewString()}
		s = open(redisstore.Options{URL: server.URL()})
		s.run(first, completed)

		before := used()
		for i := range records {
			// Sizes vary, as the allocator rounds them up.
			body := make([]byte, answerSize-100+i%201)
			s.run(retry(first, withKey(uuid.NewString())),
				record.Ending{State: record.Completed, Answer: &record.Answer{Status: 201, Body: body}})
		}
		overhead := (used()-before)/records - answerSize
		AddReportEntry("bytes per record", overhead, ReportEntryVisibilityFailureOrVerbose)
		Expect(overhead).To(BeNumerically("<=", 400))
	})
}, Entry("on Redis", redistest.Redis), Entry("on Valkey", redistest.Valkey))
