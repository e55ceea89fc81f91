// Package live runs a worldtick binary on loopback and plays on it, for the
// benchmarks and the compatibility checks. It speaks only HTTP and WebRTC, so
// the binary may be of any release.
package live

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"
)

var address = regexp.MustCompile(`http://[\d.:]+`)

// Server is a running "worldtick serve".
type Server struct {
	URL *url.URL
	// Greeting is the first line that it printed.
	Greeting string
	command  *exec.Cmd
	log      bytes.Buffer
}

// Serve starts a server on a free port, and waits until its model is ready.
func Serve(ctx context.Context, binary string, args ...string) (*Server, error) {
	s := &Server{command: exec.CommandContext(ctx, binary, append([]string{"serve", "--listen", "127.0.0.1:0", "--ice-bind", "127.0.0.1"}, args...)...)}
	s.command.Stderr, s.command.WaitDelay = &s.log, 5*time.Second
	printed, err := s.command.StdoutPipe()
	if err == nil {
		err = s.command.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the server: %w", err)
	}
	if err := s.awaitReady(ctx, printed); err != nil {
		return nil, fmt.Errorf("the server did not get ready: %w\n%s", err, s.Kill())
	}
	return s, nil
}

func (s *Server) awaitReady(ctx context.Context, printed io.Reader) (err error) {
	if s.Greeting, err = bufio.NewReader(printed).ReadString('\n'); err != nil {
		return err
	}
	if s.URL, err = url.Parse(address.FindString(s.Greeting)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for {
		if reply, err := s.Do(ctx, Request{Method: http.MethodGet, Path: "/readyz"}); err != nil || reply.Status == http.StatusOK {
			return err
		}
		if err := Pause(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}

// Request is an HTTP request. The content type defaults to JSON.
type Request struct {
	Method, Path, ContentType, Body string
}

// Reply is its whole answer.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do makes a request, and follows redirects.
func (s *Server) Do(ctx context.Context, r Request) (Reply, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, s.URL.Scheme+"://"+s.URL.Host+r.Path, strings.NewReader(r.Body))
	if err != nil {
		return Reply{}, err
	}
	request.Header.Set("Content-Type", cmp.Or(r.ContentType, "application/json"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Reply{response.StatusCode, response.Header, body}, err
}

// PID returns the server's process id.
func (s *Server) PID() int { return s.command.Process.Pid }

// Kill ends the server at once, and returns its log.
func (s *Server) Kill() string { return s.end(syscall.SIGKILL) }

// Stop lets the server drain and finish its files, and returns its log.
func (s *Server) Stop() string { return s.end(syscall.SIGTERM) }

func (s *Server) end(signal syscall.Signal) string {
	_ = s.command.Process.Signal(signal)
	_ = s.command.Wait()
	return s.log.String()
}

// Pause sleeps, unless ctx ends first.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
