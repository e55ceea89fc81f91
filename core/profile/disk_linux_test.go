package profile_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestAFullDiskStopsOnlyTheProfile(t *testing.T) {
	p := open(t, "/dev/full")
	newPlayer(p, 8).play(1000)
	if err := p.Close(); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("Close returned %v", err)
	}
}

func TestAStuckDiskHoldsUpNoSession(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	p := open(t, path)
	newPlayer(p, 8).play(200_000) // About 100 MB, while nothing is read.

	read := make(chan int64)
	go func() {
		count, _ := io.Copy(io.Discard, reader)
		read <- count
	}()
	if err := p.Close(); err == nil || !strings.Contains(err.Error(), "behind") {
		t.Errorf("Close returned %v", err)
	}
	if held := <-read; held == 0 || held > 65<<20 {
		t.Errorf("%d bytes were held for the disk", held)
	}
}
