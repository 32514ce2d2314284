package standalone

import "syscall"

// childAttributes keep Ctrl-C from reaching Envoy before the drain, and end Envoy if we are killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
