package traffic

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "hapax.dev/hapax/internal/testbed"
)

// answerSpecs are about what the first caller and a retry get of an answer.
func (s *scene) answerSpecs() {
	for _, http2 := range []bool{false, true} {
		DescribeTable("come whole over "+protocolName(http2)+", at first and in a replay", func(answer http.HandlerFunc) {
			s.Service.Answer(answer)
			request := Request{Target: "/unprotected", Key: s.key, Body: "{}", HTTP2: http2, Header: http.Header{"Accept-Encoding": {"gzip"}}}
			direct := s.Send(request)
			request.Target = "/large"
			first, replay := s.Send(request), s.Send(request)

			Expect(first).To(BeFresh(direct.Status))
			Expect(replay).To(BeReplayOf(direct))
			Expect(first.Body).To(Equal(direct.Body))
			Expect(meaningful(first.Header)).To(Equal(meaningful(direct.Header)))
			if links := direct.Header.Values("Link"); s.gateway && len(links) > 1 {
				direct.Header.Set("Link", strings.Join(links, ",")) // There, an answer with no type is replayed with one line for each name.
			}
			Expect(meaningful(replay.Header)).To(Equal(meaningful(direct.Header)))
			s.expectRuns(2)
		},
			Entry("repeated headers and commas", answerWith(201, "{}", "Location", "/payments/1", "ETag", `"a,b"`,
				"Link", "</a>; rel=next", "Link", `</b,c>; rel="prev, first"`, "Cache-Control", "private, max-age=0", "Server", "shop")),
			Entry("odd header values", answerWith(200, "{}", "X-Format", "100% %REQ(host)%", "X-Name", "Zo\xc3\xab \xff", "X-Empty", "")),
			Entry("every byte", answerWith(200, everyByte(), "Content-Type", "application/octet-stream")),
			Entry("204", answerWith(204, "")),
			Entry("an empty 200", answerWith(200, "")),
			Entry("an empty 200 with a type", answerWith(200, "", "Content-Type", "application/json")),
			Entry("a body with no type", answerWith(200, "0")),
			Entry("{}", answerWith(200, "{}", "Content-Type", "application/json")),
			Entry("a redirect", answerWith(303, "", "Location", "https://shop.example/thanks?order=1")),
			Entry("a status that Envoy has no name for", answerWith(451, "no", "Content-Type", "text/plain")),
			Entry("gzip", answerWith(200, zipped("hello"), "Content-Encoding", "gzip", "Content-Type", "text/plain")),
			Entry("chunks", answerInChunks("one", filler(100<<10), "three")),
			Entry("no chunks", answerInChunks()),
			Entry("33 KiB", answerWith(200, filler(33<<10), "Content-Type", "text/plain")),
			Entry("3 MiB", answerWith(200, filler(3<<20), "Content-Type", "text/plain")),
			Entry("2 MiB with no type", answerWith(200, filler(2<<20))),
		)
	}

	It("gives cookies to the first caller alone, and never stores them", func() {
		s.Service.Answer(answerWith(200, "{}", "Content-Type", "application/json", "Set-Cookie", "session=secret; HttpOnly", "Set-Cookie", "theme=dark"))
		first := s.Send(s.payment())
		Expect(first.Header.Values("Set-Cookie")).To(Equal([]string{"session=secret; HttpOnly", "theme=dark"}))
		replay := s.Send(s.payment())
		Expect(replay).To(BeReplayOf(first))
		Expect(replay.Header).NotTo(HaveKey("Set-Cookie"))
		Expect(s.store.Do("get", s.redisKey())).NotTo(ContainSubstring("secret"))
	})

	It("unzips a replay for a retry that accepts no gzip", func() {
		s.Service.Answer(answerWith(200, zipped("hello"), "Content-Encoding", "gzip", "Content-Type", "text/plain", "ETag", `"1"`))
		request := s.payment()
		request.Header = http.Header{"Accept-Encoding": {"gzip"}}
		s.Send(request)

		replay := s.Send(s.payment())
		Expect(replay).To(BeReplay(200))
		Expect(replay.Body).To(Equal("hello"))
		Expect(replay.Header).NotTo(HaveKey("Content-Encoding"))
		Expect(replay.Header.Get("ETag")).To(Equal(`W/"1"`))
	})

	It("replays an answer of exactly maxResponseSize", func() {
		s.Service.Answer(answerWith(200, filler(1024)))
		first := s.Send(s.to("/small"))
		Expect(s.Send(s.to("/small"))).To(BeReplayOf(first))
	})

	DescribeTable("gives an answer that cannot be kept to the first caller, and 410 to a retry", func(answer http.HandlerFunc, body string) {
		s.Service.Answer(answer)
		first := s.Send(s.to("/small"))
		Expect(first).To(BeFresh(200))
		Expect(first.Body).To(Equal(body))

		retry := s.Send(s.to("/small"))
		Expect(retry).To(BeProblem(410, "not-replayable"))
		Expect(retry.Body).To(ContainSubstring(`"originalStatus":200`))
		s.expectRuns(1)
	},
		Entry("one byte too long", answerWith(200, filler(1025)), filler(1025)),
		Entry("too long, in chunks", answerInChunks(filler(1000), filler(1000)), filler(1000)+filler(1000)),
		Entry("8 MiB", answerWith(200, filler(8<<20), "Content-Type", "text/plain"), filler(8<<20)),
		Entry("an event stream", answerWith(200, "data: 1\n\n", "Content-Type", "Text/Event-Stream; charset=utf-8"), "data: 1\n\n"),
	)

	DescribeTable("spends the key on an answer over 8 MiB", func(answer http.HandlerFunc) {
		s.Service.Answer(answer)
		if first := s.Send(s.payment()); s.detached {
			Expect(first).To(BeProblem(502, "not-replayable"))
			Expect(first.Body).To(ContainSubstring(`"originalStatus":200`))
		} else {
			Expect(first.Body).To(HaveLen(8<<20 + 1))
		}
		Expect(s.Send(s.payment())).To(BeProblem(410, "not-replayable"))
	},
		Entry("with a length", answerWith(200, filler(8<<20+1))),
		Entry("in chunks", answerInChunks(filler(8<<20), "!")),
	)

	if !s.detached {
		It("lets events through as they come", func(ctx SpecContext) {
			s.Service.Answer(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "text/event-stream")
				_, _ = io.WriteString(w, "data: 1\n")
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			})
			response, err := s.Open(ctx, s.payment())
			Expect(err).NotTo(HaveOccurred())
			defer response.Body.Close()
			Expect(bufio.NewReader(response.Body).ReadString('\n')).To(Equal("data: 1\n"))
			Expect(s.Send(s.payment())).To(BeProblem(410, "not-replayable"))
		})
	}
}

// answerWith sends a Content-Length and the headers given as names and values, and no others.
func answerWith(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = nil
		for i := 0; i < len(headers); i += 2 {
			w.Header().Add(headers[i], headers[i+1])
		}
		if status != http.StatusNoContent {
			w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func answerInChunks(chunks ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		_ = http.NewResponseController(w).Flush()
		for _, chunk := range chunks {
			_, _ = io.WriteString(w, chunk)
			_ = http.NewResponseController(w).Flush()
		}
	}
}

// meaningful drops the headers that may differ between two sendings of one answer.
func meaningful(header http.Header) http.Header {
	header = header.Clone()
	for _, name := range []string{"Date", "Content-Length", "Idempotent-Replayed", "X-Envoy-Upstream-Service-Time"} {
		header.Del(name)
	}
	return header
}

func everyByte() string {
	all := make([]byte, 256)
	for i := range all {
		all[i] = byte(i)
	}
	return string(all)
}

func zipped(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return out.String()
}
