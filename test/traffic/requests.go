package traffic

import (
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/gorilla/websocket"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "hapax.dev/hapax/internal/testbed"
)

// requestSpecs are about the state in which requests reach the service.
func (s *scene) requestSpecs() {
	for _, http2 := range []bool{false, true} {
		DescribeTable("reach the service over "+protocolName(http2)+" as they would without Hapax", func(method, body string, chunkSize int) {
			request := Request{Method: method, Key: s.key, Host: "shop.example", Body: body, ChunkSize: chunkSize, HTTP2: http2, Header: http.Header{
				"Authorization": {"Bearer abc"}, "Cookie": {"a=1; b=2"}, "X-Repeated": {"1", "2"}, "X-Empty": {""},
				"X-Odd": {"100% \"Zo\xc3\xab\" ]] \xff"}, "X-Forwarded-For": {"203.0.113.7"},
			}}
			for _, path := range []string{"/other", "/large"} {
				request.Target = path + "/a%20b?z=1&a=%20%2F"
				Expect(s.Send(request)).To(BeFresh(201))
			}

			visits := s.Service.Visits()
			Expect(visits).To(HaveLen(2))
			for i := range visits {
				Expect(string(visits[i].Body)).To(Equal(body))
				visits[i].Body, visits[i].Target = nil, visits[i].Target[len("/other"):]
				visits[i].Header.Del("X-Request-Id")
				if chunkSize > 0 || s.gateway {
					visits[i].Header.Del("Content-Length")
				}
			}
			Expect(visits[1]).To(Equal(visits[0]))
		},
			Entry("no body", "POST", "", 0),
			Entry("an empty chunked body", "POST", "", 1),
			Entry("every byte", "PATCH", everyByte(), 0),
			Entry("33 KiB", "POST", filler(33<<10), 0),
			Entry("200 KB in chunks", "POST", filler(200_000), 1000),
			Entry("1 MiB", "POST", filler(1<<20), 0),
			Entry("8 MiB", "POST", filler(8<<20), 0),
			Entry("8 MiB in chunks", "POST", filler(8<<20), 64<<10),
		)

		DescribeTable("are refused over "+protocolName(http2)+" when too large", func(path string, size, chunkSize int) {
			request := Request{Target: path, Key: s.key, Body: filler(size), ChunkSize: chunkSize, HTTP2: http2}
			// A client that is still sending may see the connection close first.
			Eventually(func() (Response, error) { return s.Begin(request).Result() }).Should(BeProblem(413, "request-too-large"))
			s.expectRuns(0)
			Expect(s.Send(s.to(path))).To(BeFresh(201))
		},
			Entry("by one byte", "/small", 1025, 0),
			Entry("by one byte, in chunks", "/small", 1025, 100),
			Entry("for Envoy's buffer too", "/large", 9<<20, 64<<10),
		)
	}

	It("keeps a request's trailers", func() {
		request := s.payment()
		request.HTTP2, request.Trailer = true, http.Header{"X-Checksum": {"1"}}
		first := s.Send(request)
		Expect(first).To(BeFresh(201))
		Expect(s.Send(request)).To(BeReplayOf(first))
		Expect(s.Service.Visits()).To(ConsistOf(HaveField("Body", BeEquivalentTo(request.Body))))
	})

	if !s.gateway {
		It("refuses trailers after a body of no declared length, which Envoy may forward twice", func() {
			request := s.payment()
			request.HTTP2, request.ChunkSize, request.Trailer = true, 5, http.Header{"X-Checksum": {"1"}}
			Expect(s.Send(request)).To(BeProblem(400, "request-unsupported"))
			s.expectRuns(0)
		})
	}

	It("claims nothing for an upload that breaks off", func() {
		connection, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		Expect(err).NotTo(HaveOccurred())
		fmt.Fprintf(connection, "POST /payments HTTP/1.1\r\nHost: shop\r\nIdempotency-Key: %s\r\nContent-Length: 100\r\n\r\nhalf", s.key)
		Consistently(s.Service.Runs, "200ms").Should(BeZero())
		Expect(connection.Close()).To(Succeed())
		Expect(s.Send(s.payment())).To(BeFresh(201))
		s.expectRuns(1)
	})

	It("takes no orders from a caller's x-hapax headers", func() {
		request := s.payment()
		request.Header = http.Header{
			"X-Hapax-Step": {"detach-grpc"}, "X-Hapax-Ticket": {"forged"}, "X-Hapax-Stream": {"record;;"},
			"X-Hapax-Replica": {s.Service.Addr}, "X-Hapax-Destination": {s.Replicas[0].Addr},
		}
		first := s.Send(request)
		Expect(first).To(BeFresh(201))
		Expect(s.Send(request)).To(BeReplayOf(first))
		Expect(s.Service.Visits()).To(ConsistOf(HaveField("Header", Not(HaveKey(HavePrefix("X-Hapax"))))))

		request.Target = "/unprotected"
		Expect(s.Send(request)).To(BeFresh(201))
	})

}

// routeSpecs are about which requests are protected.
func (s *scene) routeSpecs() {
	DescribeTable("protect a path however it is spelled", func(target string) {
		response, err := s.Begin(Request{Target: target, Body: "{}"}).Result()
		// A gateway that cannot parse a request hangs up before its own 400 is back from the proxy.
		if err == nil || !s.gateway {
			Expect(response.Status, err).To(BeElementOf(400, 307), "Hapax refuses it for its missing key, unless Envoy has already")
		}
		s.expectRuns(0)
	},
		EntryDescription("%q"),
		Entry(nil, "/payments/"), Entry(nil, "//payments"), Entry(nil, "/PAYMENTS"), Entry(nil, "/%70ayments"), Entry(nil, "/./payments"),
		Entry(nil, "/x/../payments"), Entry(nil, "/x/%2e%2E/payments"), Entry(nil, "/x/..;/payments"), Entry(nil, "/payments;v=1"),
		Entry(nil, "/payments%2f1"), Entry(nil, `/x\..\payments`), Entry(nil, "/payments?q=\xff"),
		Entry(nil, "/lenient/../payments"), Entry(nil, "/optional/../payments"),
	)

	It("reach the service by a path that climbs out of a route only if Envoy has resolved it", func() {
		s.Send(Request{Target: "/payments/../x", Body: "{}"})
		Expect(s.Service.Visits()).To(Or(BeEmpty(), ConsistOf(HaveField("Target", "/x"))))
	})

	It("let a request pass unrecorded when none matches, or its key is optional and absent", func() {
		s.store.Do("flushall")
		requests := []Request{
			{Method: "GET", Target: "/payments", Key: s.key},
			{Target: "/paymentsx", Key: s.key, Body: "{}"},
			{Target: "/optional", Body: filler(3 << 20)},
			{Target: "/uploads", Body: filler(3 << 20), ChunkSize: 10_000},
		}
		for _, request := range requests {
			for range 2 {
				Expect(s.Send(request)).To(BeFresh(201))
				Expect(string(s.Service.Visits()[s.Service.Runs()-1].Body)).To(Equal(request.Body), "the body of %s", request.Target)
			}
		}
		s.expectRuns(2 * len(requests))
		Expect(s.store.Do("dbsize")).To(Equal("0"))
	})

	It("let a WebSocket through", func() {
		s.Service.Answer(func(w http.ResponseWriter, r *http.Request) {
			if socket, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
				defer socket.Close()
				kind, message, _ := socket.ReadMessage()
				_ = socket.WriteMessage(kind, message)
				_, _, _ = socket.ReadMessage() // Hanging up would drop a frame that is still on its way through a gateway's processor.
			}
		})
		socket, response, err := websocket.DefaultDialer.Dial(strings.Replace(s.URL, "http", "ws", 1)+"/payments/feed", nil)
		Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		defer socket.Close()
		Expect(socket.WriteMessage(websocket.TextMessage, []byte("ping"))).To(Succeed())
		_, echo, err := socket.ReadMessage()
		Expect(string(echo), err).To(Equal("ping"))
	})

	It("do not let a payment pass by calling itself an upgrade", func() {
		request := s.payment()
		request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}
		Expect(s.Send(request)).To(BeProblem(400, "request-unsupported"))
		s.expectRuns(0)
	})
}
