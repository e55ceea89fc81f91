// Package launch starts a worker so that nothing of it can be left behind: no
// descendant and no file, even if the server is killed. A small shell process
// waits for the server's end of a pipe to close, and then cleans up.
package launch

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

//go:embed guard.sh
var guardScript string

// maxTempDir leaves room for a socket's name within the 104 bytes that macOS allows.
const maxTempDir = 64

// Options say what to start.
type Options struct {
	Command []string
	Dir     string
	Env     []string
	// Library is put at the end of the worker's PYTHONPATH.
	Library fs.FS
}

// Process is a running worker.
type Process struct {
	// Listener takes the worker's connections.
	Listener *net.UnixListener
	// Output is its standard output and error. The caller closes it.
	Output *os.File
	// Exited is closed once the command has exited.
	Exited chan struct{}

	folder  string
	command *exec.Cmd
	guard   *exec.Cmd
	leash   io.WriteCloser

	mutex  sync.Mutex
	groups []int
}

// Start runs the command with the path of a new socket in WORLDTICK_SOCKET.
func Start(options Options) (*Process, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil || len(parent) > maxTempDir {
		parent = "/tmp"
	}
	folder, err := os.MkdirTemp(parent, "worldtick-")
	if err != nil {
		return nil, err
	}
	socket := filepath.Join(folder, "socket")
	entry := "WORLDTICK_SOCKET=" + socket
	p := &Process{Exited: make(chan struct{}), folder: folder}
	if err := p.startGuard(folder, entry); err != nil {
		return nil, errors.Join(err, os.Remove(folder))
	}
	library := filepath.Join(folder, "python")
	if err = os.CopyFS(library, options.Library); err == nil {
		p.Listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: socket, Net: "unix"})
	}
	if err == nil {
		err = p.startWorker(options, append(environment(options.Env, library), entry))
	}
	if err != nil {
		p.Kill()
		return nil, err
	}
	return p, nil
}

func (p *Process) startGuard(folder, entry string) (err error) {
	p.guard = exec.Command("/bin/sh", "-c", `eval "$WORLDTICK_GUARD"`, "worldtick-guard", folder, entry) //nolint:noctx // It ends with its pipe.
	p.guard.Env = []string{"WORLDTICK_GUARD=" + guardScript, "PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	p.guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if p.leash, err = p.guard.StdinPipe(); err != nil {
		return err
	}
	return p.guard.Start()
}

func (p *Process) startWorker(options Options, env []string) error {
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	p.command = exec.Command(options.Command[0], options.Command[1:]...) //nolint:noctx // Kill ends it.
	p.command.Dir, p.command.Env = options.Dir, env
	p.command.Stdout, p.command.Stderr = input, input
	// A session of its own keeps the terminal's Ctrl-C away, so that the server can drain first.
	p.command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := p.command.Start(); err != nil {
		return errors.Join(err, output.Close())
	}
	p.Output = output
	p.Adopt(p.command.Process.Pid)
	go func() {
		_ = p.command.Wait() // State has the outcome.
		close(p.Exited)
	}()
	return nil
}

func environment(extra []string, library string) []string {
	// The log is UTF-8 in any locale, and printing a player's prompt must not raise.
	defaults := []string{"PYTHONUNBUFFERED=1", "PYTHONFAULTHANDLER=1", "PYTHONIOENCODING=utf-8:backslashreplace"}
	// In a virtual machine glibc may take the host's whole cache for its own, and then copies frames at half the speed.
	defaults = append(defaults, "GLIBC_TUNABLES=glibc.cpu.x86_non_temporal_threshold=0x400000")
	env := slices.Concat(defaults, os.Environ(), extra)
	path := library
	for _, entry := range env {
		if given, ok := strings.CutPrefix(entry, "PYTHONPATH="); ok && given != "" {
			path = given + string(os.PathListSeparator) + library
		}
	}
	return append(env, "PYTHONPATH="+path)
}

// Adopt adds the group that a process leads, if it leads one, to what Kill ends.
// torchrun gives each rank its own.
func (p *Process) Adopt(pid int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if pid > 1 && !slices.Contains(p.groups, pid) {
		p.groups = append(p.groups, pid)
		_, _ = fmt.Fprintln(p.leash, pid) // Without the guard, Kill still ends the groups.
	}
}

// PID returns the command's process id.
func (p *Process) PID() int { return p.command.Process.Pid }

// State says how the command ended. Call it only after Exited is closed.
func (p *Process) State() *os.ProcessState { return p.command.ProcessState }

// Kill ends the worker and its descendants, and removes its folder. Call it once.
func (p *Process) Kill() {
	if p.Listener != nil {
		_ = p.Listener.Close()
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	_ = p.leash.Close()
	if p.guard.Wait() == nil {
		return
	}
	// Someone killed the guard.
	for _, group := range p.groups {
		_ = syscall.Kill(-group, syscall.SIGKILL) // The group may be gone already.
	}
	_ = os.RemoveAll(p.folder)
}
