package redisstore

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

type topology string

const (
	standalone topology = ""
	sentinel   topology = "+sentinel"
	cluster    topology = "+cluster"
)

// address is a parsed Redis URL.
type address struct {
	topology topology
	network  string
	tls      bool
	hosts    []string
	user     *url.Userinfo
	// primary is the name by which the Sentinels know it.
	primary string
	db      int
}

// urlParts cuts out the hosts, since net/url takes only one.
var urlParts = regexp.MustCompile(`^(?i:(rediss?)(\+sentinel|\+cluster)?)://([^/?#]*@)?([^/?#]*)(.*)$`)

// parseURL never quotes the URL in an error, as it may hold a password.
func parseURL(text string) (address, error) {
	text = strings.TrimSpace(text)
	if path, ok := strings.CutPrefix(text, "unix://"); ok && path != "" {
		return address{network: "unix", hosts: []string{path}}, nil
	}
	parts := urlParts.FindStringSubmatch(text)
	if parts == nil {
		return address{}, errors.New("it must start with redis://, redis+sentinel://, redis+cluster:// (rediss for TLS) or unix://")
	}
	rest, err := url.Parse("redis://" + parts[3] + "host" + parts[5])
	if err != nil || strings.Contains(parts[5], "@") {
		return address{}, errors.New("special characters in the user or password must be percent-encoded")
	}
	if rest.RawQuery != "" || rest.Fragment != "" {
		return address{}, errors.New("it takes no query or fragment: the --redis-* flags hold the options")
	}

	a := address{topology: topology(strings.ToLower(parts[2])), network: "tcp", tls: strings.EqualFold(parts[1], "rediss"), user: rest.User}
	return a, errors.Join(a.setHosts(parts[4]), a.setPath(strings.Trim(rest.Path, "/")))
}

func (a *address) setHosts(list string) error {
	port := "6379"
	if a.topology == sentinel {
		port = "26379"
	}
	for host := range strings.SplitSeq(list, ",") {
		u, err := url.Parse("//" + host)
		if err != nil || u.Hostname() == "" {
			return errors.New("each host must be NAME or NAME:PORT")
		}
		a.hosts = append(a.hosts, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port)))
	}
	if a.topology == standalone && len(a.hosts) > 1 {
		return errors.New("several hosts need redis+sentinel:// or redis+cluster://")
	}
	return nil
}

func (a *address) setPath(path string) error {
	if a.topology == sentinel {
		if a.primary, path, _ = strings.Cut(path, "/"); a.primary == "" {
			return errors.New("the primary's name must follow the Sentinels, as in redis+sentinel://a,b,c/mymaster")
		}
	}
	db, err := strconv.ParseUint(cmp.Or(path, "0"), 10, 31)
	if err != nil {
		return errors.New("the database must be a number")
	}
	if a.db = int(db); a.topology == cluster && db != 0 {
		return fmt.Errorf("a Cluster has no database %d", db)
	}
	return nil
}
