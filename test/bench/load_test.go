//go:build bench

package bench

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const connections = 64

// load sends one kind of request over HTTP/1.1 connections of its own, which costs far less CPU than net/http's client.
type load struct {
	address, path string
	body          []byte
	// series makes the keys of one load differ from those of another.
	series uint32
	// keys, if any, is how many keys are used over and over. Otherwise each is new.
	keys int64
	// rate is in requests per second. Without one, each connection sends as fast as it is answered.
	rate int
}

type tally struct {
	elapsed   time.Duration
	errors    int
	latencies []time.Duration
}

func (t tally) requests() int { return len(t.latencies) + t.errors }

// run sends requests for so long, and waits for the last answers.
func (l load) run(duration time.Duration) tally {
	var (
		total   tally
		mu      sync.Mutex
		sent    atomic.Int64
		senders sync.WaitGroup
	)
	start := time.Now()
	for range connections {
		senders.Go(func() {
			own := l.send(&sent, start, start.Add(duration))
			mu.Lock()
			defer mu.Unlock()
			total.errors, total.latencies = total.errors+own.errors, append(total.latencies, own.latencies...)
		})
	}
	senders.Wait()
	total.elapsed = time.Since(start)
	return total
}

func (l load) send(sent *atomic.Int64, start, end time.Time) (own tally) {
	connection, err := net.Dial("tcp", l.address)
	if err != nil {
		return tally{errors: 1}
	}
	defer connection.Close()
	_ = connection.SetDeadline(end.Add(time.Minute))
	answers := bufio.NewReader(connection)

	for {
		number, due := sent.Add(1), time.Now()
		if l.rate > 0 {
			due = start.Add(time.Duration(number) * time.Second / time.Duration(l.rate))
		}
		if due.After(end) {
			return own
		}
		// A request that is late counts from when it was due, but not one that only overslept.
		if early := time.Until(due); early > 0 {
			time.Sleep(early)
			due = time.Now()
		}
		if err := l.exchange(connection, answers, number); err != nil {
			own.errors++
			return own
		}
		own.latencies = append(own.latencies, time.Since(due))
	}
}

func (l load) key(number int64) string {
	if l.keys > 0 {
		number %= l.keys
	}
	return fmt.Sprintf("%08x-0000-4000-8000-%012x", l.series, number)
}

func (l load) exchange(connection net.Conn, answers *bufio.Reader, number int64) error {
	head := fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: shop.example\r\nContent-Type: application/json\r\nContent-Length: %d\r\n"+
		"Idempotency-Key: %s\r\n\r\n", l.path, len(l.body), l.key(number))
	if _, err := (&net.Buffers{head, l.body}).WriteTo(connection); err != nil {
		return err
	}
	answer, err := http.ReadResponse(answers, nil)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if size, err := io.Copy(io.Discard, answer.Body); err != nil || answer.StatusCode != http.StatusCreated || size != int64(len(l.body)) {
		return fmt.Errorf("status %d with %d bytes: %w", answer.StatusCode, size, err)
	}
	return nil
}

// order is a JSON document of about size bytes, with its members out of order and values that vary.
func order(size int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	var items []string
	for length := 180; length < size; length += len(items[len(items)-1]) + 1 {
		items = append(items, fmt.Sprintf(`{"sku":"SKU-%08X","quantity":%d,"price":%d.%02d,"name":"Item %x"}`,
			random.Uint32(), 1+random.IntN(9), random.IntN(500), random.IntN(100), random.Uint64()))
	}
	return []byte(`{"currency":"EUR","amount":129.90,"customer":{"id":"cus_9f8e7d6c5b4a","email":"buyer@shop.example"},` +
		`"capture":true,"description":"Order 2048 from the web shop","items":[` + strings.Join(items, ",") + `]}`)
}
