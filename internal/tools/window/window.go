// Package window plays one session in a desktop window, with no codec or network
// between. The window is a small pygame program, which speaks the session's
// protocol over two pipes.
package window

import (
	"bufio"
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
)

//go:embed *.py
var program embed.FS

// Window is the window's process. It shows nothing until Play.
type Window struct {
	process *exec.Cmd
	folder  string
	pipe    io.WriteCloser
	// messages come from the player, and end when the process does.
	messages *os.File
	exited   chan struct{}
	err      error
}

// Python picks the interpreter that is most likely to have pygame: the worker's,
// $WORLDTICK_PYTHON, the one installed beside this program, or python3.
func Python(worker []string) string {
	if len(worker) > 0 && strings.HasPrefix(filepath.Base(worker[0]), "python") {
		return worker[0]
	}
	self, _ := os.Executable()
	beside, _ := exec.LookPath(filepath.Join(filepath.Dir(self), "python3"))
	return cmp.Or(os.Getenv("WORLDTICK_PYTHON"), beside, "python3")
}

// Open starts the process, so that a missing pygame or display shows before the model has loaded.
func Open(python string, log io.Writer) (_ *Window, err error) {
	w := &Window{exited: make(chan struct{})}
	if w.folder, err = os.MkdirTemp("", "worldtick-window-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(w.folder)
		}
	}()
	if err := os.CopyFS(w.folder, program); err != nil {
		return nil, err
	}
	w.process = exec.Command(python, "-B", filepath.Join(w.folder, "main.py"))
	if w.pipe, err = w.process.StdinPipe(); err != nil {
		return nil, err
	}
	// Not its standard output, to which a library may print.
	var theirs *os.File
	if w.messages, theirs, err = os.Pipe(); err != nil {
		return nil, err
	}
	defer theirs.Close()
	w.process.Stdout, w.process.Stderr, w.process.ExtraFiles = log, log, []*os.File{theirs}
	if err := w.process.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("the window needs a Python with pygame-ce; name one in WORLDTICK_PYTHON: %w", err), w.messages.Close())
	}
	go func() {
		w.err = w.process.Wait()
		close(w.exited)
	}()
	return w, nil
}

// Exited is closed when the player has closed the window, or it has failed.
func (w *Window) Exited() <-chan struct{} { return w.exited }

// Close ends the process, and reports whether it failed. It has explained a failure itself.
func (w *Window) Close() error {
	_ = w.pipe.Close()
	<-w.exited
	_, _ = w.messages.Close(), os.RemoveAll(w.folder)
	if w.err != nil {
		return fmt.Errorf("the window failed: %w", w.err)
	}
	return nil
}

// Play runs a session in the window until either ends. Lines from the terminal
// set what a window has no form for. It returns an error if the model failed.
func (w *Window) Play(ctx context.Context, manager *session.Manager, request session.Request, terminal Terminal) error {
	info, _ := manager.Info()
	pipe := newPipe(w.pipe, info, terminal.Out)
	pipe.Send(declaration(info))
	request.Transport, request.Label = pipe, "window"
	conn, err := manager.Admit(request)
	if err != nil {
		pipe.Close()
		return err
	}
	conn.Opened()
	go terminal.run(&info.Input, conn)
	go func() {
		for lines := bufio.NewScanner(w.messages); lines.Scan(); {
			conn.Message(lines.Bytes())
		}
		conn.Message([]byte(`{"type":"disconnect"}`))
	}()
	select {
	case <-ctx.Done():
		return nil
	case <-conn.Done():
	}
	if reason := conn.Reason(); !slices.Contains([]string{"completed", "disconnected", "shutdown"}, reason) {
		return fmt.Errorf("the session ended: %s", reason)
	}
	return nil
}

// declaration is the window's first message.
func declaration(info *model.Info) []byte {
	spec := &info.Input
	text, _ := json.Marshal(map[string]any{
		"type": "model", "name": info.Name, "width": info.Width, "height": info.Height, "audio": info.Audio,
		"keys": append([]input.Key{}, spec.Keys...), "events": append([]input.TextEvent{}, spec.Events...),
		"mouse": spec.Mouse, "look": spec.Mouse || slices.Contains(spec.Needs, input.Camera),
		"pointer": spec.Pointer, "gamepad": spec.Gamepad || len(spec.Needs) > 0,
	})
	return text
}
