package chaos_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
)

const (
	keyHeader = "Idempotency-Key"

	usualAmount, otherAmount = 100, 999
	// endless is the patience of a client that does not give up.
	endless = time.Minute
)

// wish is what one request asks for, of Hapax and of the service.
type wish struct {
	amount   int
	work     time.Duration
	status   int
	patience time.Duration
}

var plainWish = wish{amount: usualAmount, status: http.StatusCreated, patience: endless}

// temper says how a crowd of clients behaves.
type temper struct {
	routes []string
	wish   func(*rand.Rand) wish
}

// unruly clients give up early and change their minds, and their service is slow and fails.
var unruly = temper{
	routes: []string{detachedRoute, inlineRoute, retryRoute},
	wish: func(random *rand.Rand) wish {
		w := calm.wish(random)
		chance := func(percent int) bool { return random.IntN(100) < percent }
		if chance(2) {
			w.work = between(random, lease/2, 2*lease)
		}
		if chance(15) {
			w.patience = between(random, time.Millisecond, 80*time.Millisecond)
		}
		if chance(3) {
			w.amount = otherAmount
		}
		if chance(20) {
			w.status = pick(random, []int{http.StatusTooManyRequests, http.StatusInternalServerError})
		}
		return w
	},
}

// calm clients wait for their answers, which are all successes.
var calm = temper{
	routes: []string{detachedRoute, inlineRoute},
	wish: func(random *rand.Rand) wish {
		w := plainWish
		w.work = between(random, 0, 60*time.Millisecond)
		return w
	},
}

// clients send requests to Envoy, and write each into the history.
type clients struct {
	*history
	url  string
	http *http.Client
	// open holds keys whose callers ran out of tries, for others to come back to.
	open chan *story
}

func newClients(h *history, url string) clients {
	return clients{history: h, url: url, http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}, open: make(chan *story, 1024)}
}

// crowd keeps so many keys busy. The function that it returns lets each finish, and stops.
func (c clients) crowd(size int, t temper) (stop func()) {
	stopping, cancel := context.WithCancel(context.Background())
	var group sync.WaitGroup
	for member := range size {
		group.Go(func() {
			for random := seeded(member); stopping.Err() == nil; {
				c.order(c.nextStory(random, t), random, t)
			}
		})
	}
	stop = func() { cancel(); group.Wait() }
	DeferCleanup(stop)
	return stop
}

func (c clients) nextStory(random *rand.Rand, t temper) *story {
	if random.IntN(3) == 0 {
		select {
		case s := <-c.open:
			return s
		default:
		}
	}
	return c.newStory(pick(random, t.routes))
}

func (c clients) newStory(route string) *story {
	c.Lock()
	defer c.Unlock()
	s := &story{key: keyOf(len(c.stories)), route: route}
	c.stories[s.key] = s
	return s
}

// keyOf has braces, which would put all keys in one slot if Redis Cluster saw them.
func keyOf(number int) string { return fmt.Sprintf("{order}-%d", number) }

// order has up to three callers send one key at once. Each retries until it has an answer that stands.
func (c clients) order(s *story, random *rand.Rand, t temper) {
	const mostTries = 6
	var callers sync.WaitGroup
	var settled atomic.Bool
	for range 1 + random.IntN(3) {
		random := seeded(random.Int())
		callers.Go(func() {
			for try := range mostTries {
				if a := c.send(s, t.wish(random)); a.replayed || a.problem == "key-reused" || a.isBlocked() {
					settled.Store(true)
					return
				}
				time.Sleep(between(random, 0, 20*time.Millisecond<<try))
			}
		})
	}
	callers.Wait()
	if !settled.Load() {
		select {
		case c.open <- s:
		default:
		}
	}
}

func (a *attempt) isBlocked() bool {
	return a.problem == "outcome-unknown" && a.status == http.StatusInternalServerError
}

func (c clients) send(s *story, w wish) *attempt {
	a, index := &attempt{amount: w.amount}, 0
	c.update(func() {
		a.start, index = time.Now(), len(c.attempts)
		c.attempts, s.attempts = append(c.attempts, a), append(s.attempts, a)
	})

	ctx, cancel := context.WithTimeout(context.Background(), w.patience)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, c.url+"/"+s.route, strings.NewReader(fmt.Sprintf(`{"amount":%d}`, w.amount)))
	// Given a key and a way to rewind the body, net/http would retry behind the history's back.
	request.GetBody = nil
	request.Header = http.Header{
		"Content-Type": {"application/json"}, keyHeader: {s.key},
		attemptHeader: {strconv.Itoa(index)}, workHeader: {w.work.String()}, statusHeader: {strconv.Itoa(w.status)},
	}
	var body []byte
	response, err := c.http.Do(request)
	if err == nil {
		body, err = io.ReadAll(response.Body)
		_ = response.Body.Close()
	}

	c.Lock()
	defer c.Unlock()
	if a.end = time.Now(); err == nil {
		a.read(response, body)
	}
	return a
}

func (a *attempt) read(response *http.Response, body []byte) {
	a.status, a.replayed = response.StatusCode, response.Header.Get("Idempotent-Replayed") == "true"
	a.run, _ = strconv.Atoi(response.Header.Get(runHeader))
	var problem struct{ Type string }
	if a.run != 0 {
		a.body = string(body)
	} else if json.Unmarshal(body, &problem) == nil {
		a.problem = path.Base(problem.Type)
	}
}

func seeded(stream int) *rand.Rand { return rand.New(rand.NewPCG(*seed, uint64(stream))) }

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}
