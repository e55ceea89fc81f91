package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// patience is how long anything may take on a loaded machine.
var patience = 2 * time.Minute

func init() {
	flag.DurationVar(&patience, "patience", patience, "how long to wait for anything")
}

var binaries string

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "worldtick-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)
	m.Run()
	if shared.stop != nil {
		shared.stop()
	}
}

// built compiles a package of this module into the folder of binaries.
func built(name, pkg string, flags ...string) func(testing.TB) string {
	build := sync.OnceValues(func() ([]byte, error) {
		command := exec.Command("go", append(append([]string{"build"}, flags...), "-o", filepath.Join(binaries, name), pkg)...)
		command.Dir = needs.Root()
		return command.CombinedOutput()
	})
	return func(t testing.TB) string {
		t.Helper()
		if output, err := build(); err != nil {
			t.Fatalf("building %s: %v\n%s", pkg, err, output)
		}
		return filepath.Join(binaries, name)
	}
}

// worldtick returns the path of the real binary.
var worldtick = built("worldtick", "./cmd/worldtick")

// eventually polls until a condition holds.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// process is a program that runs until it is stopped or its test ends.
type process struct {
	t       testing.TB
	command *exec.Cmd
	// output is standard output and standard error together.
	output lockedBuffer
	exited chan struct{}
}

func startProcess(t testing.TB, command *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, command: command, exited: make(chan struct{})}
	command.Stdout, command.Stderr, command.WaitDelay = &p.output, &p.output, 5*time.Second
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = command.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.kill()
		if output := p.output.String(); t.Failed() {
			t.Logf("output of %s:\n%s", command, output[max(0, len(output)-8000):])
		}
	})
	return p
}

func (p *process) kill() {
	_ = p.command.Process.Kill()
	<-p.exited
}

func (p *process) terminate() { _ = p.command.Process.Signal(syscall.SIGTERM) }

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) exitCode() int {
	p.t.Helper()
	eventually(p.t, "the process to exit", p.hasExited)
	return p.command.ProcessState.ExitCode()
}

// server is a running `worldtick serve`.
type server struct {
	*process
	url  string
	port string
	// token goes with the harness's own requests.
	token string
}

// quickPattern is the test picture in short, cheap chunks.
var quickPattern = []string{
	"--model", "pattern", "--model-opt", "size=320x192", "--model-opt", "step_time=10ms",
	"--model-opt", "first_frames=3", "--model-opt", "frames=3",
}

// serve starts the server on a free loopback port. It may still be loading.
func serve(t testing.TB, args ...string) *server {
	t.Helper()
	return serveCommand(t, exec.Command(worldtick(t), append([]string{"serve", "--listen", "127.0.0.1:0", "--ice-bind", "127.0.0.1"}, args...)...))
}

// servePattern starts a server with quickPattern, and waits until it is ready.
func servePattern(t testing.TB, args ...string) *server {
	t.Helper()
	return serve(t, append(append([]string{}, quickPattern...), args...)...).waitReady()
}

var printedAddress = regexp.MustCompile(`https?://[^\s"]+:(\d+)`)

// serveCommand starts any command that runs the server, such as one under `ip netns exec`.
func serveCommand(t testing.TB, command *exec.Cmd) *server {
	t.Helper()
	s := &server{process: startProcess(t, command)}
	eventually(t, "the server to print its address", func() bool {
		if s.hasExited() {
			t.Fatal("the server exited")
		}
		match := printedAddress.FindStringSubmatch(s.output.String())
		if match != nil {
			s.url, s.port = match[0], match[1]
		}
		return match != nil
	})
	return s
}

func (s *server) waitReady() *server {
	s.t.Helper()
	eventually(s.t, "the model to be ready", func() bool {
		_, body := s.get("/healthz")
		return strings.Contains(body, `"runtime_ready":true`)
	})
	return s
}

// unpooled leaves no idle connection open, which would count among the server's descriptors,
// and asks for no gzip, whose pooled buffers would count in its heap.
var unpooled = &http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}}

func (s *server) get(path string) (status int, body string) {
	s.t.Helper()
	status, body, _, err := call(http.MethodGet, s.url+path, s.token, "", "")
	if err != nil {
		s.t.Fatal(err)
	}
	return status, body
}

func call(method, url, token, contentType, body string) (status int, answer string, header http.Header, err error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", nil, err
	}
	request.Header.Set("Content-Type", contentType)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := unpooled.Do(request)
	if err != nil {
		return 0, "", nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), response.Header, err
}

// metric returns one series, named with its labels, or 0 if it has not appeared.
func (s *server) metric(series string) float64 {
	s.t.Helper()
	status, body := s.get("/metrics")
	if status != http.StatusOK {
		s.t.Fatalf("/metrics answered %d: %s", status, body)
	}
	for line := range strings.Lines(body) {
		if text, ok := strings.CutPrefix(line, series+" "); ok {
			value, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
			return value
		}
	}
	return 0
}

func (s *server) waitMetric(series string, want float64) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("%s to be %v", series, want), func() bool { return s.metric(series) == want })
}

func writeFile(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
