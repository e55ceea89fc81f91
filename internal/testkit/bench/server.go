package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"time"
)

const patternModel = "--model pattern --model-opt size=832x480"

// server is the real binary on loopback.
type server struct {
	command *exec.Cmd
	url     *url.URL
	log     bytes.Buffer
}

func startServer(ctx context.Context, flags string) (*server, error) {
	s := &server{command: exec.CommandContext(ctx, "bin/worldtick", strings.Fields("serve --listen 127.0.0.1:0 --ice-bind 127.0.0.1 "+flags)...)}
	s.command.Stderr = &s.log
	printed, err := s.command.StdoutPipe()
	if err == nil {
		err = s.command.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the server: %w; run 'make bench' from the top of the checkout", err)
	}
	if err := s.awaitReady(ctx, printed); err != nil {
		s.stop()
		return nil, fmt.Errorf("the server did not get ready: %w\n%s", err, &s.log)
	}
	return s, nil
}

func (s *server) awaitReady(ctx context.Context, printed io.Reader) error {
	greeting, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		return err
	}
	if s.url, err = url.Parse(strings.TrimSpace(greeting[strings.LastIndex(greeting, " ")+1:])); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for s.call(ctx, http.MethodGet, "readyz", nil, io.Discard) != nil {
		if err := pause(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) call(ctx context.Context, method, route string, body []byte, answer io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, method, s.url.JoinPath(route).String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/%s answered %s", route, response.Status)
	}
	_, err = io.Copy(answer, response.Body)
	return err
}

func (s *server) stop() {
	_ = s.command.Process.Kill()
	_ = s.command.Wait()
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
