package controllers_test

import (
	"log/slog"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"
)

// cluster is shared by the specs, each of which works in a namespace of its own.
var cluster *testCluster

func TestControllers(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(25 * time.Millisecond)
	SetDefaultConsistentlyDuration(300 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(25 * time.Millisecond)
	RunSpecs(t, "Operator")
}

var _ = BeforeSuite(func() {
	runtimelog.SetLogger(GinkgoLogr)
	cluster = &testCluster{log: slog.New(slog.NewTextHandler(GinkgoWriter, nil))}
	DeferCleanup(cluster.stop)
	cluster.start()
})
