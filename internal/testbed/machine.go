package testbed

import (
	"math/rand/v2"
	"net"
	"os"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// FreeAddress is a loopback address that stays the spec's own while its server is down. Its port is below those of
// outgoing connections, and a UDP socket on the same number keeps other suites from picking it.
func FreeAddress() string {
	for {
		address := "127.0.0.1:" + strconv.Itoa(20_000+rand.IntN(12_000))
		reservation, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		DeferCleanup(reservation.Close)
		if probe, err := net.Listen("tcp", address); err == nil {
			Expect(probe.Close()).To(Succeed())
			return address
		}
	}
}

// TempDir has a path that is short enough for a Unix socket.
func TempDir() string {
	GinkgoHelper()
	dir, err := os.MkdirTemp("", "hapax")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(os.RemoveAll, dir)
	return dir
}
