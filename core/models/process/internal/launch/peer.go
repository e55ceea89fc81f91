package launch

import "net"

// PeerPID asks the kernel which process made a connection, and returns 0 if it
// cannot tell. A worker's own word would be wrong inside a container.
func PeerPID(conn *net.UnixConn) (pid int) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(socket uintptr) {
			if found, err := peerPID(int(socket)); err == nil {
				pid = found
			}
		})
	}
	return pid
}
