package profile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// openChecked opens a profile without changing what it holds. The file is
// made before it is compared, because only the file system knows which names
// (links that dangle, other letter case) will turn out to be the same.
func openChecked(path string, otherFiles []string) (*os.File, error) {
	before, err := os.Stat(path)
	existed := err == nil
	if existed && before.IsDir() {
		return nil, fmt.Errorf("profile %s is a folder; name a file, such as %s", path, filepath.Join(path, "profile.jsonl"))
	}
	// Without O_NONBLOCK a pipe that nobody reads would hang the start.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|syscall.O_NONBLOCK, 0o644)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("profile %s cannot be written (%w); check that its folder exists", path, errors.Unwrap(err))
	} else if err != nil {
		return nil, fmt.Errorf("profile %s cannot be written (%w); choose another path", path, errors.Unwrap(err))
	}
	err = checkDistinct(file, otherFiles)
	if err == nil {
		return file, nil
	}
	err = errors.Join(err, file.Close())
	if made, linkErr := filepath.EvalSymlinks(path); !existed && linkErr == nil {
		err = errors.Join(err, os.Remove(made))
	}
	return nil, err
}

func checkDistinct(file *os.File, otherFiles []string) error {
	profile, err := file.Stat()
	if err != nil {
		return err
	}
	for _, other := range otherFiles {
		// A folder that another output needs cannot be the profile either.
		for name, child := other, ""; name != child; name, child = filepath.Dir(name), name {
			if info, err := os.Stat(name); err == nil && os.SameFile(profile, info) {
				return fmt.Errorf("profile %s is also used by this run as %s; give the profile a path of its own", file.Name(), other)
			}
		}
	}
	return nil
}
