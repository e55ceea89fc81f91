//go:build !linux

package shm

import (
	"errors"
	"os"
)

// newFile returns a temporary file that has already lost its name.
func newFile(size int) (*os.File, error) {
	file, err := os.CreateTemp("", "worldtick-frames-")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Remove(file.Name()), file.Truncate(int64(size))); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
