//go:build cuda

package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The warm-up steps and converts on the worker's thread, and the stand-in ends
// the process if the server's shutdown leaks anything.
func TestCUDAServesTiny(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	logs, logged := io.Pipe()
	command := newServeCommand()
	command.SetArgs([]string{"--model", "tiny", "--backend", "cuda", "--listen", "127.0.0.1:0", "--ice-bind", "127.0.0.1"})
	command.SetOut(logged)
	command.SetErr(logged)
	go func() { logged.CloseWithError(command.ExecuteContext(ctx)) }()
	lines := bufio.NewScanner(logs)
	for lines.Scan() {
		if strings.Contains(lines.Text(), "the model is ready") {
			stop()
		}
	}
	if lines.Err() != nil || ctx.Err() == nil {
		t.Errorf("serve ended with %v; ready: %t", lines.Err(), ctx.Err() != nil)
	}
}

func TestCUDARendersTheFileThatTheCPUDoes(t *testing.T) {
	folder := t.TempDir()
	inputs := filepath.Join(folder, "inputs.yaml")
	if err := os.WriteFile(inputs, []byte("duration: 600ms\nscript: [{at: 0s, do: tap, key: d, hold: 200ms}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	render := func(backend string) []byte {
		out := filepath.Join(folder, backend+".mp4")
		status, output := runRender("--model", "tiny", "--backend", backend, "--inputs", inputs, "--out", out)
		video, err := os.ReadFile(out)
		if status != 0 || err != nil {
			t.Fatalf("status %d, %v: %s", status, err, output)
		}
		return video
	}
	if !bytes.Equal(render("cuda"), render("cpu")) {
		t.Error("the files differ")
	}
}
