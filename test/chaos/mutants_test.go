package chaos_test

import (
	"strings"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/redistest"
)

// mutation takes a safeguard out of a script's call on its way to Redis, so that the proxy needs no switch for that.
type mutation func(redistest.Command)

var unfence = strings.NewReplacer(
	"if isSpent or stage and not mine then return {NOT_OWNER, now} end", "",
	"if stage and not running", "if mine and not running",
)

// withoutFencing lets a run renew and end a record that is no longer its own.
func withoutFencing(command redistest.Command) {
	if command[0] == "evalsha" {
		command[1] = strings.Repeat("0", len(command[1])) // Redis knows no such script, so the proxy sends its text.
	} else {
		command[1] = unfence.Replace(command[1])
	}
}

func withoutOwnerToken(command redistest.Command) {
	command[ownerArg] = strings.Repeat("x", len(command[ownerArg]))
}

// lateEnding keeps a run's ending from Redis until the key has run again.
func lateEnding(r *faultyRig) {
	s := r.newStory(retryRoute)
	var first atomic.Pointer[string]
	r.interceptAll(func(command redistest.Command) redistest.Fate {
		switch {
		case command.Key() != redisKey(s.key):
		case r.runsOf(s) == 0:
			first.Store(&command[ownerArg])
		case command[ownerArg] == *first.Load():
			return redistest.Cut
		}
		return redistest.Deliver
	})
	Eventually(func() bool { a := r.send(s, plainWish); return a.replayed }).Should(BeTrue())
	r.interceptAll(deliver)
}

// duplicate sends a key again while it runs.
func duplicate(r *faultyRig) {
	s, slow := r.newStory(detachedRoute), plainWish
	slow.work = lease / 2
	var callers sync.WaitGroup
	for range 2 {
		callers.Go(func() { r.send(s, slow) })
	}
	callers.Wait()
}

var _ = DescribeTableSubtree("The checker", Label("mutants"), func(mutate mutation, broken invariant, provoke func(*faultyRig)) {
	It("catches it in a story that is otherwise sound", func() {
		r := newFaultyRig()
		provoke(r)
		Expect(r.verdict()).To(BeEmpty())

		r.mutant.Store(&mutate)
		Eventually(func() []violation { provoke(r); return r.verdict() }).Should(ContainElement(HaveField("Broken", broken)))
	})

	if *long {
		It("catches it under the random schedule", func() {
			r := newFaultyRig()
			r.mutant.Store(&mutate)
			Eventually(func() []violation {
				stop := r.crowd(24, temper{routes: []string{retryRoute}, wish: unruly.wish})
				r.torment(func() bool { return true }, proxyFaults, redisFaults)
				stop()
				// Without tokens a released key is refused for minutes, and a sweep would wait for that.
				if broken != ranTwice {
					r.sweep()
				}
				return r.violations()
			}, 10*redistest.Patience).Should(ContainElement(HaveField("Broken", broken)))
			publish(r.tally(), r.violations())
		})
	}
},
	Entry("given proxies without fencing", mutation(withoutFencing), wrongAnswer, lateEnding),
	Entry("given proxies without owner tokens", mutation(withoutOwnerToken), ranTwice, duplicate),
)
