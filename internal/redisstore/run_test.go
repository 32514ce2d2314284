package redisstore_test

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/alicebob/miniredis/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/redis/go-redis/v9"

	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/redisstore"
	"hapax.dev/hapax/internal/redistest"
)

// onEachServer declares the same specs for Redis, Valkey and the store that `hapax run` embeds.
func onEachServer(subject string, specs func(s *store, raw *redis.Client)) bool {
	for _, program := range []string{redistest.Redis, redistest.Valkey, "miniredis"} {
		Describe(subject+" on "+program, Ordered, ContinueOnFailure, func() {
			s, raw := new(store), new(redis.Client)
			BeforeAll(func() {
				var address string
				if program == "miniredis" {
					address = miniredis.RunT(GinkgoT()).Addr()
				} else {
					address = redistest.Start(program).Addr
				}
				*s, *raw = open(redisstore.Options{URL: "redis://" + address}), *redis.NewClient(&redis.Options{Addr: address})
				DeferCleanup(raw.Close)
			})
			specs(s, raw)
		})
	}
	return true
}

var _ = onEachServer("A run", func(s *store, raw *redis.Client) {
	var first *record.Claim
	BeforeEach(func() { first = newClaim() })

	It("holds the key, on Redis's clock", func() {
		now := s.win(first).Now
		Expect(now).To(BeTemporally("~", time.Now(), time.Minute))
		Expect(s.lose(retry(first))).To(Equal(&record.Record{
			State: record.Processing, Owner: first.Owner, Key: "order-1", ScopeDigest: first.ID.ScopeDigest([]string{"alice"}),
			Request: first.Request, Fingerprint: first.Fingerprint, Attempts: 1,
			Created: now, LeaseEnd: now.Add(first.Lease), Deadline: now.Add(first.Timeout), Expires: now.Add(first.Timeout + first.TTL),
		}))
	})

	It("is won by one of many at once", func() {
		var winners atomic.Int32
		var group sync.WaitGroup
		for range 30 {
			group.Go(func() {
				if verdict, _ := s.Claim(ctx, retry(first)); verdict.Won {
					winners.Add(1)
				}
			})
		}
		group.Wait()
		Expect(winners.Load()).To(BeEquivalentTo(1))
	})

	DescribeTable("stores its ending", func(ending record.Ending, ttlFrom func(*record.Record) time.Time) {
		first.TTL = 8760 * time.Hour
		s.run(first, ending)
		found := s.lose(retry(first))
		Expect(record.Ending{State: found.State, Cause: found.Cause, Answer: found.Answer}).To(Equal(ending))
		Expect(found.Expires).To(Equal(ttlFrom(found).Add(first.TTL)))
		Expect(raw.PTTL(ctx, first.ID.RedisKey()).Val()).To(BeNumerically("~", time.Until(found.Expires), 5*time.Minute))
	},
		Entry("completed", completed, func(r *record.Record) time.Time { return r.Completed }),
		Entry("failed", failed, func(r *record.Record) time.Time { return r.Completed }),
		Entry("unknown", unknown, func(r *record.Record) time.Time { return r.Deadline }),
	)

	It("wins again when its claim is resent, but not once it has ended", func() {
		ifFailed(first)
		s.win(first)
		s.run(first, failed)
		Expect(s.lose(first).Attempts).To(Equal(1))
	})

	It("keeps its first answer, whatever it sends later", func() {
		s.run(first, completed)
		before := s.lose(retry(first))
		Expect(s.Finish(ctx, first, failed)).To(Succeed())
		Expect(s.Finish(ctx, first, unknown)).To(Succeed())
		Expect(s.Renew(ctx, first)).To(Succeed())
		Expect(s.Release(ctx, first)).To(Succeed())
		Expect(s.lose(retry(first))).To(Equal(before))
	})

	It("settles its own unknown outcome with a late answer", func() {
		s.run(first, unknown)
		Expect(s.Finish(ctx, first, completed)).To(Succeed())
		Expect(s.lose(retry(first)).Answer).To(Equal(completed.Answer))
	})

	It("writes its record again if Redis has lost it", func() {
		s.win(first)
		raw.Del(ctx, first.ID.RedisKey())
		Expect(s.Renew(ctx, first)).To(Succeed())
		Expect(s.lose(retry(first)).State).To(Equal(record.Processing))

		raw.Del(ctx, first.ID.RedisKey())
		Expect(s.Finish(ctx, first, completed)).To(Succeed())
		Expect(s.lose(retry(first)).Answer).To(Equal(completed.Answer))
	})

	It("keeps Observe's records apart, and out of failed_events", func() {
		observed := retry(first, func(c *record.Claim) { c.ID.Observed = true })
		s.run(observed, unknown)
		s.run(first, failed)
		Eventually(s.events(first)).Should(HaveExactElements(HaveField("Cause", record.FailedAnswer)))
	})

	It("is logged to failed_events once when it fails", func() {
		s.run(retry(first, withKey("fine")), completed)
		s.run(first, failed)
		Expect(s.Finish(ctx, first, failed)).To(Succeed())
		s.run(retry(first, withKey("last")), unknown)
		Eventually(s.events(first)).Should(HaveExactElements(
			And(HaveField("Kind", redisstore.KindFailed), HaveField("Key", "order-1"), HaveField("Status", 500), HaveField("Route", "deposit"),
				HaveField("Path", "/deposits"), HaveField("RequestID", "request-1"), HaveField("Created", s.show(first).Record.Created)),
			And(HaveField("Key", "last"), HaveField("Cause", record.TimedOut)),
		))
	})

	Describe("whose lease has lapsed", func() {
		It("is reported by the first claim to see it", func() {
			s.abandon(first)
			Expect(s.Claim(ctx, retry(first))).To(And(HaveField("Lapsed", true), HaveField("Found.Cause", record.OwnerDied)))
			Expect(s.Claim(ctx, retry(first))).To(And(HaveField("Lapsed", false), HaveField("Found.State", record.Failed)))
			Eventually(s.events(first)).Should(HaveExactElements(HaveField("Cause", record.OwnerDied)))
		})

		It("is revived by its owner's renewal, with the same deadline", func() {
			s.abandon(first)
			deadline := s.lose(retry(first)).Deadline
			Expect(s.Renew(ctx, first)).To(Succeed())
			Expect(s.lose(retry(first))).To(And(HaveField("State", record.Processing), HaveField("Deadline", deadline)))
		})

		It("is settled by its owner's answer", func() {
			s.abandon(first)
			s.lose(retry(first))
			Expect(s.Finish(ctx, first, completed)).To(Succeed())
			Expect(s.lose(retry(first)).Answer).To(Equal(completed.Answer))
		})

		It("cannot touch the run that replaced it", func() {
			second := retry(first, ifUnknown)
			first.Timeout = instant
			s.abandon(first)
			Expect(s.win(second).Lapsed).To(BeTrue())

			Expect(s.Renew(ctx, first)).To(MatchError(record.ErrNotOwner))
			Expect(s.Finish(ctx, first, completed)).To(MatchError(record.ErrNotOwner))
			Expect(s.Release(ctx, first)).To(Succeed())
			Expect(s.lose(retry(first))).To(And(HaveField("Owner", second.Owner), HaveField("State", record.Processing)))
		})
	})

	Describe("that is retried", func() {
		It("replaces a failed answer only to the same request, and only if asked", func() {
			s.run(first, failed)
			s.lose(retry(first, ifUnknown))
			s.lose(retry(first, ifFailed, otherRequest))
			created := s.show(first).Record.Created

			s.win(retry(first, ifFailed))
			Expect(s.lose(retry(first, ifFailed))).To(And(HaveField("Attempts", 2), HaveField("Created", created), HaveField("Answer", BeNil())))
		})

		DescribeTable("matches by either fingerprint", func(fingerprint record.Fingerprint) {
			s.run(first, failed)
			s.win(retry(first, ifFailed, func(c *record.Claim) { c.Fingerprint = fingerprint }))
		},
			Entry("canonical", record.Fingerprint{Canonical: [32]byte{1}, Raw: [16]byte{15: 9}}),
			Entry("raw", record.Fingerprint{Canonical: [32]byte{31: 9}, Raw: [16]byte{1}}),
		)

		It("never replaces a completed or a live run", func() {
			first.Timeout = instant
			s.win(first)
			Eventually(func() bool { snap := s.show(first); return snap.Now.After(snap.Record.Deadline) }).Should(BeTrue())
			s.lose(retry(first, ifFailed, ifUnknown))
			Expect(s.Finish(ctx, first, completed)).To(Succeed())
			s.lose(retry(first, ifFailed, ifUnknown))
		})

		It("replaces an unknown outcome only after its deadline", func() {
			s.run(first, unknown)
			s.lose(retry(first, ifUnknown))
			lapsed := retry(first, withKey("lapsed"))
			s.abandon(lapsed)
			s.lose(retry(lapsed, ifUnknown))

			over := retry(first, withKey("over"), func(c *record.Claim) { c.Timeout = instant })
			s.run(over, unknown)
			Eventually(func() bool { return s.show(over).MayBeRunning() }).Should(BeFalse())
			s.lose(retry(over, ifFailed))
			s.win(retry(over, ifUnknown))
		})

		It("puts back what it replaced when it is released", func() {
			s.run(first, failed)
			before, second := s.lose(retry(first)), retry(first, ifFailed)
			s.win(second)
			Expect(s.Renew(ctx, second)).To(Succeed())
			Expect(s.Release(ctx, second)).To(Succeed())
			Expect(s.lose(retry(first))).To(Equal(before))
		})
	})

	Describe("that is released", func() {
		It("frees the key, even for another request", func() {
			s.win(first)
			Expect(s.Release(ctx, first)).To(Succeed())
			Expect(s.Release(ctx, first)).To(Succeed())
			Expect(raw.PTTL(ctx, first.ID.RedisKey()).Val()).To(BeNumerically("~", time.Minute, time.Minute))
			s.win(retry(first, otherRequest))
		})

		It("cannot come back, whatever other owners do meanwhile", func() {
			ifFailed(first)
			refused := func() {
				GinkgoHelper()
				Expect(s.try(first)).To(MatchError(record.ErrNotOwner))
				Expect(s.Renew(ctx, first)).To(MatchError(record.ErrNotOwner))
				Expect(s.Finish(ctx, first, completed)).To(MatchError(record.ErrNotOwner))
			}
			Expect(s.Release(ctx, first)).To(Succeed())
			refused()

			second := retry(first)
			s.win(second)
			Expect(s.Release(ctx, second)).To(Succeed())
			refused()

			s.run(retry(first), failed)
			refused()
		})

		It("does not stretch the ttl of a later record", func() {
			Expect(s.Release(ctx, first)).To(Succeed())
			s.run(retry(first, func(c *record.Claim) { c.TTL = instant }), completed)
			Eventually(func() error { _, err := s.get(first); return err }).Should(MatchError(redisstore.ErrNotFound))
			Expect(s.try(first)).To(MatchError(record.ErrNotOwner))
			s.win(retry(first))
		})

		It("leaves a bounded tombstone", func() {
			for range 40 {
				Expect(s.Release(ctx, retry(first))).To(Succeed())
			}
			Expect(raw.StrLen(ctx, first.ID.RedisKey()).Val()).To(BeEquivalentTo(4 + 32*18))
		})
	})

	DescribeTable("leaves alone what it cannot read", func(spoil func(value string) string) {
		ifFailed(first)
		s.run(first, failed)
		key := first.ID.RedisKey()
		spoilt := spoil(raw.Get(ctx, key).Val())
		raw.Set(ctx, key, spoilt, time.Hour)

		second := retry(first)
		Expect(s.try(second)).To(And(MatchError(record.ErrUnreadable), MatchError(record.ErrNotApplied)))
		Expect(s.Renew(ctx, second)).To(MatchError(record.ErrNotOwner))
		Expect(s.Finish(ctx, second, completed)).To(MatchError(record.ErrNotOwner))
		Expect(s.Release(ctx, second)).To(Succeed())
		Expect(s.try(retry(first))).To(MatchError(record.ErrUnreadable))
		Expect(raw.Get(ctx, key).Val()).To(HaveSuffix(spoilt[min(4, len(spoilt)):]))
	},
		Entry("nothing", func(string) string { return "" }),
		Entry("junk", func(string) string { return `{"state":"done"}` }),
		Entry("a newer format", func(v string) string { return "hx\x02" + v[3:] }),
		Entry("an unknown stage", func(v string) string { return v[:4] + "?" + v[5:] }),
		Entry("only the start", func(v string) string { return v[:4] }),
		Entry("half a head", func(v string) string { return v[:30] }),
		Entry("a lost last byte", func(v string) string { return v[:len(v)-1] }),
		Entry("a changed body", func(v string) string { return v[:len(v)-6] + "!" + v[len(v)-5:] }),
		Entry("bytes at the end", func(v string) string { return v + "!" }),
	)

	It("leaves alone a key of another type", func() {
		raw.HSet(ctx, first.ID.RedisKey(), "a", "b")
		Expect(s.try(first)).To(MatchError(record.ErrUnreadable))
		Expect(s.Finish(ctx, first, completed)).To(MatchError(record.ErrUnreadable))
		Expect(s.Release(ctx, first)).To(Succeed())
		Expect(raw.HGet(ctx, first.ID.RedisKey(), "a").Val()).To(Equal("b"))
	})
})
