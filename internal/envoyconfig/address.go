package envoyconfig

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
)

// Address is a host and port, or a Unix socket.
type Address struct {
	Host   string
	Port   uint16
	Socket string
}

// ParseAddress reads host:port or unix:PATH. A missing host means every interface, and localhost means 127.0.0.1.
func ParseAddress(text string) (Address, error) {
	if path, isSocket := strings.CutPrefix(text, "unix:"); isSocket && path != "" {
		return Address{Socket: path}, nil
	}
	host, digits, err := net.SplitHostPort(text)
	port, portErr := strconv.ParseUint(digits, 10, 16)
	if err != nil || portErr != nil || port == 0 {
		return Address{}, fmt.Errorf("%q is not an address: write host:port, such as 127.0.0.1:8080", text)
	}
	if host == "localhost" {
		host = "127.0.0.1"
	}
	return Address{Host: cmp.Or(host, "0.0.0.0"), Port: uint16(port)}, nil
}

// String is what ParseAddress reads.
func (a Address) String() string {
	if a.Socket != "" {
		return "unix:" + a.Socket
	}
	return net.JoinHostPort(a.Host, strconv.Itoa(int(a.Port)))
}

// NeedsDNS reports whether the host is a name.
func (a Address) NeedsDNS() bool {
	_, err := netip.ParseAddr(a.Host)
	return a.Socket == "" && err != nil
}

func (a Address) proto() *corev3.Address {
	if a.Socket != "" {
		return &corev3.Address{Address: &corev3.Address_Pipe{Pipe: &corev3.Pipe{Path: a.Socket}}}
	}
	return &corev3.Address{Address: &corev3.Address_SocketAddress{SocketAddress: &corev3.SocketAddress{
		Address: a.Host, PortSpecifier: &corev3.SocketAddress_PortValue{PortValue: uint32(a.Port)},
	}}}
}

// Upstream is the service behind a standalone Envoy.
type Upstream struct {
	Address
	// Scheme is http, https, or h2c for a service that speaks only HTTP/2 without TLS.
	Scheme string
	// CAFile holds the roots that an https service's certificate must lead to.
	CAFile string
}

// ParseUpstream reads the service's URL.
func ParseUpstream(text string) (Upstream, error) {
	location, err := url.Parse(text)
	if err != nil || location.Hostname() == "" {
		return Upstream{}, fmt.Errorf("%q is not a URL: write one such as http://127.0.0.1:3000", text)
	}
	defaultPort, known := map[string]string{"http": "80", "h2c": "80", "https": "443"}[location.Scheme]
	if !known {
		return Upstream{}, fmt.Errorf("the scheme %q is not http, https or h2c", location.Scheme)
	}
	if strings.Trim(location.Path, "/") != "" || location.RawQuery != "" || location.User != nil {
		return Upstream{}, errors.New("give the service's scheme, host and port alone: requests keep their own path and credentials")
	}
	address, err := ParseAddress(net.JoinHostPort(location.Hostname(), cmp.Or(location.Port(), defaultPort)))
	if location.Hostname() == "localhost" {
		address.Host = "localhost" // The service may listen on ::1 alone, and its certificate has the name.
	}
	return Upstream{Address: address, Scheme: location.Scheme}, err
}
