package redistest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// Fate is what a link does with one command.
type Fate int

// The fates.
const (
	Deliver Fate = iota
	// Cut closes the connection in place of delivering the command.
	Cut
	// LoseReply delivers the command, and closes the connection in place of its reply.
	LoseReply
)

// Command is a command's name and arguments.
type Command []string

// Link is a faulty network between clients and one server.
type Link struct {
	Addr string

	target    atomic.Pointer[string]
	intercept atomic.Pointer[func(Command) Fate]
	open      sync.Map // net.Conn → nothing
}

// NewLink starts by delivering everything.
func NewLink(target string) *Link {
	ginkgo.GinkgoHelper()
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	l := &Link{Addr: listener.Addr().String()}
	l.Retarget(target)
	l.Heal()
	ginkgo.DeferCleanup(l.CutAll)
	ginkgo.DeferCleanup(listener.Close)

	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(client)
		}
	}()
	return l
}

// URL is the link's address as Hapax takes it.
func (l *Link) URL() string { return "redis://" + l.Addr }

// Intercept shows each command to decide, which may edit it. A command for which decide blocks is delayed, and still
// arrives if its sender has given up.
func (l *Link) Intercept(decide func(Command) Fate) { l.intercept.Store(&decide) }

// Retarget sends new connections to another server, as a Service does, and leaves the open ones as they are.
func (l *Link) Retarget(target string) { l.target.Store(&target) }

// Heal delivers everything again.
func (l *Link) Heal() { l.Intercept(func(Command) Fate { return Deliver }) }

// CutAll closes the connections that are open now.
func (l *Link) CutAll() {
	for conn := range l.open.Range {
		_ = conn.(net.Conn).Close()
	}
}

func (l *Link) carry(client net.Conn) {
	l.open.Store(client, nil)
	defer l.open.Delete(client)
	defer client.Close()
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", *l.target.Load())
	if err != nil {
		return
	}
	defer server.Close()

	replies := &valve{to: client}
	replied := make(chan struct{})
	go func() {
		_, _ = io.Copy(replies, server)
		_ = client.Close()
		close(replied)
	}()

	for in := bufio.NewReader(client); ; {
		command, err := readCommand(in)
		if err != nil {
			return
		}
		fate := (*l.intercept.Load())(command)
		if fate == Cut {
			return
		}
		replies.shut.Store(fate == LoseReply)
		if _, err := server.Write(command.bytes()); err != nil {
			return
		}
		if fate == LoseReply {
			<-replied
			return
		}
	}
}

type valve struct {
	to   io.Writer
	shut atomic.Bool
}

func (v *valve) Write(p []byte) (int, error) {
	if v.shut.Load() {
		return 0, io.ErrClosedPipe
	}
	return v.to.Write(p)
}

func readCommand(in *bufio.Reader) (Command, error) {
	var count int
	if _, err := fmt.Fscanf(in, "*%d\n", &count); err != nil {
		return nil, err
	}
	command := make(Command, count)
	for i := range command {
		var size int
		if _, err := fmt.Fscanf(in, "$%d\n", &size); err != nil {
			return nil, err
		}
		argument := make([]byte, size+len("\r\n"))
		if _, err := io.ReadFull(in, argument); err != nil {
			return nil, err
		}
		command[i] = string(argument[:size])
	}
	return command, nil
}

func (c Command) bytes() []byte {
	b := fmt.Appendf(nil, "*%d\r\n", len(c))
	for _, argument := range c {
		b = fmt.Appendf(b, "$%d\r\n%s\r\n", len(argument), argument)
	}
	return b
}

// Key is the key of a script's call, and empty for any other command.
func (c Command) Key() string {
	if (c[0] == "evalsha" || c[0] == "eval") && len(c) > 3 {
		return c[3]
	}
	return ""
}
