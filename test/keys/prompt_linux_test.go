package keys_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	"golang.org/x/sys/unix"
)

// atTerminal starts a command whose input is a terminal, and returns once it has asked its question.
func atTerminal(args []string) (session *gexec.Session, keyboard io.Writer) {
	GinkgoHelper()
	outside, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(outside.Close)
	Expect(unix.IoctlSetPointerInt(int(outside.Fd()), unix.TIOCSPTLCK, 0)).To(Succeed())
	number, err := unix.IoctlGetUint32(int(outside.Fd()), unix.TIOCGPTN)
	Expect(err).NotTo(HaveOccurred())
	inside, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	Expect(err).NotTo(HaveOccurred())
	defer inside.Close()

	command := exec.Command("hapax", args...)
	command.Stdin = inside
	session, err = gexec.Start(command, nil, nil)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { session.Kill() })
	Eventually(session.Err).Should(gbytes.Say(`\[y/N\]`))
	return session, outside
}

var _ = DescribeTable("At a terminal, release", func(reply string, answerArrives bool, code int, message string) {
	d := onRedis()
	claim := d.ran("order-1", timedOut)
	session, keyboard := atTerminal(d.args("keys release order-1 --scope alice"))
	if answerArrives {
		Expect(d.store.Finish(ctx, claim, paid)).To(Succeed())
	}
	Expect(fmt.Fprintln(keyboard, reply)).NotTo(BeZero())

	Eventually(session).Should(gexec.Exit(code))
	Expect(string(session.Out.Contents()) + string(session.Err.Contents())).To(ContainSubstring(message))
	if code == fine {
		Expect(d.keys("")).To(BeEmpty())
	} else {
		Expect(d.keys("")).To(ConsistOf("order-1"))
	}
},
	Entry("goes ahead on a yes", "Yes", false, fine, "Released."),
	Entry("takes no reply for a no", "", false, finding, "nothing was changed"),
	Entry("refuses a record that changed while it asked", "y", true, finding, "has changed since it was shown"),
)
