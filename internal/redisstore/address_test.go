package redisstore

import (
	"net/url"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("A URL", func(text string, want address) {
	Expect(parseURL(text)).To(Equal(want))
},
	Entry("with defaults, as a Secret holds it", "redis://cache/\r\n", address{network: "tcp", hosts: []string{"cache:6379"}}),
	Entry("with everything", "REDISS://app:p@ss@[::1]:7000/2",
		address{network: "tcp", tls: true, hosts: []string{"[::1]:7000"}, user: url.UserPassword("app", "p@ss"), db: 2}),
	Entry("of Sentinels", "rediss+sentinel://a,b:5000/main/1",
		address{topology: sentinel, network: "tcp", tls: true, hosts: []string{"a:26379", "b:5000"}, primary: "main", db: 1}),
	Entry("of a Cluster", "redis+cluster://a:7000,b", address{topology: cluster, network: "tcp", hosts: []string{"a:7000", "b:6379"}}),
	Entry("of a socket", "unix:///run/redis.sock", address{network: "unix", hosts: []string{"/run/redis.sock"}}),
)
