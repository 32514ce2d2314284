//go:build !linux

package standalone

import "syscall"

// childAttributes keep Ctrl-C from reaching Envoy before the drain.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
