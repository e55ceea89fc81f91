package shm

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// newFile returns nameless memory, which does not count against /dev/shm. It is
// sealed, since reading a mapping that the worker has shrunk would kill the server.
func newFile(size int) (*os.File, error) {
	fd, err := unix.MemfdCreate("worldtick-frames", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "worldtick-frames")
	if err = file.Truncate(int64(size)); err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
