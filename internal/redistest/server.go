// Package redistest starts real Redis and Valkey servers for Ginkgo specs, and puts faults in front of them.
// Whatever it starts is stopped when the spec or container that started it ends.
package redistest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"github.com/redis/go-redis/v9"
)

// The programs, which must be on PATH.
const (
	Redis  = "redis-server"
	Valkey = "valkey-server"
)

// Patience bounds each wait for a server. It is long, since test machines are busy.
const Patience = time.Minute

const pollInterval = 10 * time.Millisecond

// Server is one server process.
type Server struct {
	Addr string
	// Client uses a Unix socket and a user of its own, so it works whatever the port demands.
	Client *redis.Client

	command []string
	process *exec.Cmd
}

// Start runs program with these lines of configuration, in which $PORT stands for the server's port.
func Start(program string, config ...string) *Server {
	ginkgo.GinkgoHelper()
	return start(program, nil, append([]string{`save ""`, "repl-diskless-sync-delay 0"}, config...))
}

func start(program string, flags, config []string) *Server {
	ginkgo.GinkgoHelper()
	dir, err := os.MkdirTemp("", "redis")
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	ginkgo.DeferCleanup(os.RemoveAll, dir)

	port, socket, file := freePort(), filepath.Join(dir, "socket"), filepath.Join(dir, "config")
	lines := append([]string{
		"bind 127.0.0.1", "port $PORT", "dir " + dir, "unixsocket " + socket, "loglevel warning", "user test on >test ~* &* +@all",
	}, config...)
	gomega.Expect(os.WriteFile(file, []byte(strings.ReplaceAll(strings.Join(lines, "\n"), "$PORT", port)+"\n"), 0o600)).To(gomega.Succeed())

	s := &Server{
		Addr:    net.JoinHostPort("127.0.0.1", port),
		Client:  redis.NewClient(&redis.Options{Network: "unix", Addr: socket, Username: "test", Password: "test", ReadTimeout: Patience}),
		command: append([]string{program, file}, flags...),
	}
	ginkgo.DeferCleanup(s.Client.Close)
	ginkgo.DeferCleanup(s.Kill)
	s.Restart()
	return s
}

// URL is the server's address as Hapax takes it.
func (s *Server) URL() string { return "redis://" + s.Addr }

// Kill ends the process with no chance to save anything.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
		s.process = nil
	}
}

// Signal sends the process a signal, such as SIGSTOP.
func (s *Server) Signal(signal os.Signal) {
	ginkgo.GinkgoHelper()
	gomega.Expect(s.process.Process.Signal(signal)).To(gomega.Succeed())
}

// Restart kills the server if it is running, and starts it again on the same port and files.
func (s *Server) Restart() {
	ginkgo.GinkgoHelper()
	s.Kill()
	process := exec.CommandContext(context.Background(), s.command[0], s.command[1:]...)
	process.Stderr = ginkgo.GinkgoWriter
	gomega.Expect(process.Start()).To(gomega.Succeed())
	s.process = process

	options := s.Client.Options()
	eventually(func() error { _, err := os.Stat(options.Addr); return err }).Should(gomega.Succeed())
	eventually(func() error {
		probe := redis.NewClient(&redis.Options{Network: "unix", Addr: options.Addr, Username: "test", Password: "test", DialerRetries: 1})
		defer probe.Close()
		return probe.Ping(context.Background()).Err()
	}).Should(gomega.Succeed())
}

// Do runs a command that must succeed, and returns its reply as text.
func (s *Server) Do(args ...any) string {
	ginkgo.GinkgoHelper()
	reply, err := s.Client.Do(context.Background(), args...).Result()
	gomega.Expect(err).NotTo(gomega.HaveOccurred(), "%v", args)
	return fmt.Sprint(reply)
}

func (s *Server) port() string { return s.Addr[strings.LastIndexByte(s.Addr, ':')+1:] }

func eventually[T any](poll func() T) gomega.AsyncAssertion {
	return gomega.EventuallyWithOffset(1, poll, Patience, pollInterval)
}

// freePort picks below the range of outgoing connections, one of which could take the port during a restart.
func freePort() string {
	for {
		port := strconv.Itoa(10_000 + rand.IntN(10_000))
		if listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:"+port); err == nil {
			_ = listener.Close()
			return port
		}
	}
}
