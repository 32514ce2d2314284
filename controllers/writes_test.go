package controllers_test

import (
	"net/http"
	"strings"
	"sync"
)

// writeLog holds the paths of the operator's updates. One that changes nothing leaves no other trace.
type writeLog struct {
	mu    sync.Mutex
	paths []string
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

func (l *writeLog) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		if request.Method == http.MethodPut {
			l.mu.Lock()
			l.paths = append(l.paths, request.URL.Path)
			l.mu.Unlock()
		}
		return next.RoundTrip(request)
	})
}

func (l *writeLog) mentioning(name string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(strings.Join(l.paths, " "), name)
}
