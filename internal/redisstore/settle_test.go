package redisstore_test

import (
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/redis/go-redis/v9"

	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/redisstore"
)

func (s store) scan(space record.Space) (found []*redisstore.Snapshot) {
	GinkgoHelper()
	Expect(s.Scan(ctx, space, func(snap *redisstore.Snapshot) error {
		found = append(found, snap)
		return nil
	})).To(Succeed())
	return found
}

var _ = onEachServer("A person's change", func(s *store, raw *redis.Client) {
	var first *record.Claim
	given := &record.Answer{Status: 200, Body: []byte("by hand")}
	BeforeEach(func() { first = newClaim() })

	It("frees a key, which its old run cannot take back", func() {
		s.run(first, unknown)
		Expect(s.Free(ctx, s.show(first), "not charged")).To(Succeed())
		Expect(s.Finish(ctx, first, unknown)).To(MatchError(record.ErrNotOwner))
		s.win(retry(first))
		Expect(s.events(first)()).To(ContainElement(And(HaveField("Kind", redisstore.KindReleased), HaveField("Reason", "not charged"))))
	})

	It("resolves an unknown outcome for a whole ttl, and fences off the late answer", func() {
		s.abandon(first)
		Expect(s.Resolve(ctx, s.show(first), given, "")).To(Succeed())
		Expect(s.Finish(ctx, first, completed)).To(MatchError(record.ErrNotOwner))

		found := s.lose(retry(first, ifFailed, ifUnknown))
		Expect(found).To(And(HaveField("State", record.Completed), HaveField("Answer", given), HaveField("Fingerprint", first.Fingerprint)))
		Expect(found.Expires).To(Equal(found.Completed.Add(first.TTL)))
		Expect(raw.PTTL(ctx, first.ID.RedisKey()).Val()).To(BeNumerically("~", first.TTL, 5*time.Minute))
		Expect(s.events(first)()).To(ContainElement(And(HaveField("Kind", redisstore.KindResolved), HaveField("Status", 200))))
	})

	It("never resolves over an answer", func() {
		s.run(first, failed)
		Expect(s.Resolve(ctx, s.show(first), given, "")).To(MatchError(ContainSubstring("has an answer")))
	})

	It("is refused if the record changed after it was shown", func() {
		s.run(first, unknown)
		shown := s.show(first)
		Expect(s.Finish(ctx, first, completed)).To(Succeed())
		Expect(s.Free(ctx, shown, "")).To(MatchError(redisstore.ErrChanged))
		Expect(s.Resolve(ctx, shown, given, "")).To(MatchError(redisstore.ErrChanged))
		Expect(s.lose(retry(first)).Answer).To(Equal(completed.Answer))
	})

	It("is not put off by a renewal", func() {
		s.win(first)
		shown := s.show(first)
		first.Lease *= 2
		Expect(s.Renew(ctx, first)).To(Succeed())
		Expect(s.Free(ctx, shown, "")).To(Succeed())
		Expect(s.Renew(ctx, first)).To(MatchError(record.ErrNotOwner))
	})

	It("erases an answer for good, and keeps the key spent", func() {
		s.run(first, completed)
		expires := s.show(first).Record.Expires
		Expect(s.Erase(ctx, s.show(first))).To(BeTrue())
		Expect(s.Erase(ctx, s.show(first))).To(BeFalse())
		Expect(s.Finish(ctx, first, completed)).To(Succeed())

		Expect(s.lose(retry(first))).To(And(HaveField("Answer", &record.Answer{Status: 201, Omitted: record.Erased}), HaveField("Expires", expires)))
		Expect(raw.Get(ctx, first.ID.RedisKey()).Val()).NotTo(ContainSubstring("paid"))
	})

	It("erases an answer that a running retry has set aside", func() {
		s.run(first, failed)
		second := retry(first, ifFailed)
		s.win(second)
		Expect(s.Erase(ctx, s.show(first))).To(BeTrue())
		Expect(s.Release(ctx, second)).To(Succeed())
		Expect(s.lose(retry(first)).Answer.Omitted).To(Equal(record.Erased))
	})

	It("finds one space's records, the unreadable too, and no tombstone", func() {
		for i := range 70 {
			s.win(retry(first, withKey(strconv.Itoa(i))))
		}
		Expect(s.Release(ctx, first)).To(Succeed())
		s.win(retry(first, func(c *record.Claim) { c.ID.Keyspace += "2" }))
		raw.Set(ctx, first.ID.Prefix()+"junk", "junk", 0)
		raw.HSet(ctx, first.ID.Prefix()+"hash", "a", "b")

		found := s.scan(first.ID.Space)
		Expect(found).To(HaveLen(72))
		var unreadable []*redisstore.Snapshot
		Expect(found).To(ContainElement(HaveField("Err", MatchError(record.ErrUnreadable)), &unreadable))
		Expect(unreadable).To(ConsistOf(HaveField("Name", "junk"), HaveField("Name", "hash")))
		Expect(s.scan(record.Space{Namespace: "shop", Keyspace: "*"})).To(BeEmpty())
	})
})
