package pool

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/worldtick/worldtick/internal/sim/audit"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/world"
)

// request is a job on its way to a child. The scenario goes as the text of a
// file, so that what ran is what a saved file would run.
type request struct {
	Name      string
	Scenario  []byte
	Lines     []int
	KeepStory bool
	Files     world.Files
	Worker    *world.Worker
	Checked   bool
	Quick     bool
}

// response is a job's end, or with no field set a sign that virtual time is passing.
type response struct {
	Result *outcome.Result
	Err    string
	// InSetup marks Err as a world.SetupError.
	InSetup bool
}

// unloadTime is how long workers get to end by themselves.
const unloadTime = 10 * time.Second

// child is one process. It runs one job at a time.
type child struct {
	command   *exec.Cmd
	requests  *os.File
	encoder   *gob.Encoder
	responses chan response
	output    *excerpt
	// spent means that it must not be given another job.
	spent bool
	// hasWorkers means that it may have processes of its own.
	hasWorkers bool
	// servesPattern means that its model is the built-in one, unless a job has a Worker.
	servesPattern bool
}

// start runs this program again with these arguments, and with Role returning role.
func start(role string, args ...string) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding this program, to run it again as a child: %w", err)
	}
	childIn, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childIn.Close()
	responses, childOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	defer childOut.Close()
	c := &child{command: exec.Command(self, args...), requests: requests, encoder: gob.NewEncoder(requests), responses: make(chan response), output: &excerpt{}}
	c.servesPattern = role == servePattern
	c.command.Env = append(os.Environ(), roleVariable+"="+role, "GOMAXPROCS=1")
	c.command.ExtraFiles = []*os.File{childIn, childOut, os.Stderr}
	c.command.Stdout, c.command.Stderr = c.output, c.output
	if err := c.command.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("starting a child process: %w", err), requests.Close(), responses.Close())
	}
	go c.listen(responses)
	return c, nil
}

func (c *child) listen(pipe *os.File) {
	defer close(c.responses)
	defer pipe.Close()
	for decoder := gob.NewDecoder(pipe); ; {
		var next response
		if decoder.Decode(&next) != nil {
			return
		}
		c.responses <- next
	}
}

func (c *child) run(ctx context.Context, job world.Job) (*outcome.Result, error) {
	began := time.Now()
	ask := request{
		Name: job.Name, Scenario: job.Scenario.Marshal(), KeepStory: job.KeepStory, Files: job.Files,
		Worker: job.Worker, Checked: job.Checked, Quick: job.Quick,
	}
	c.hasWorkers = c.hasWorkers || job.Worker != nil
	for _, expectation := range job.Scenario.Expectations() {
		ask.Lines = append(ask.Lines, expectation.Line)
	}
	c.output.reset()
	go func() { _ = c.encoder.Encode(ask) }() // a child that has died shows on the other pipe
	selfContained := c.servesPattern && job.Worker == nil && job.Files == world.Files{} && job.Scenario.Server.Profile == ""
	answer, failure, err := c.await(ctx, watch{pid: c.command.Process.Pid, selfContained: selfContained, small: job.Quick})
	switch {
	case err != nil:
		return nil, err
	case failure != nil:
		s := job.Scenario
		return &outcome.Result{
			Name: job.Name, Seed: s.Seed, Fidelity: string(s.Fidelity), Failures: []outcome.Failure{*failure},
			Virtual: s.Duration, Wall: time.Since(began),
		}, nil
	case answer.InSetup:
		return nil, &world.SetupError{Reason: answer.Err}
	case answer.Err != "":
		return nil, errors.New(answer.Err)
	}
	c.spent = slices.ContainsFunc(answer.Result.Failures, func(f outcome.Failure) bool { return f.Rule == audit.NoLeak })
	return answer.Result, nil
}

func (c *child) await(ctx context.Context, fresh watch) (response, *outcome.Failure, error) {
	looks := time.NewTicker(lookEvery)
	defer looks.Stop()
	for current := fresh; ; {
		select {
		case <-ctx.Done():
			c.close()
			return response{}, nil, ctx.Err()
		case <-looks.C:
			if hang := current.look(); hang != "" {
				c.dumpStacks()
				return response{}, &outcome.Failure{Rule: outcome.Hang, Message: hang + "\n" + c.output.String()}, nil
			}
		case answer, alive := <-c.responses:
			if !alive {
				c.close()
				message := fmt.Sprintf("the simulator crashed (%v):\n%s", c.command.ProcessState, c.output)
				return response{}, &outcome.Failure{Rule: outcome.Crash, Message: message}, ctx.Err()
			}
			if answer.Result != nil || answer.Err != "" {
				return answer, nil, nil
			}
			current = fresh
		}
	}
}

func (c *child) dumpStacks() {
	_ = c.command.Process.Signal(syscall.SIGQUIT)
	select {
	case <-c.responses:
	case <-time.After(5 * time.Second):
	}
	c.close()
}

// dismiss ends a child that has no job, and first lets it unload its workers.
func (c *child) dismiss() {
	if _ = c.requests.Close(); c.hasWorkers {
		for deadline, alive := time.After(unloadTime), true; alive; {
			select {
			case _, alive = <-c.responses:
			case <-deadline:
				alive = false
			}
		}
	}
	c.close()
}

// close ends the process. It may be called twice. The guard of each worker has
// inherited the pipe of responses, so it returns only when they are gone too.
func (c *child) close() {
	if c.spent = true; c.command.ProcessState != nil {
		return
	}
	_ = c.requests.Close()
	_ = c.command.Process.Kill()
	for range c.responses { // the listener must not be left with a response in hand
	}
	_ = c.command.Wait()
}

// excerpt keeps the start of what a child prints, where a crash names its cause.
type excerpt struct {
	mu   sync.Mutex
	text []byte
}

const maxExcerpt = 64 << 10

func (e *excerpt) Write(data []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.text = append(e.text, data[:min(len(data), maxExcerpt-len(e.text))]...)
	return len(data), nil
}

func (e *excerpt) reset() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.text = e.text[:0]
}

// register matches the first line of a dump of the processor's registers.
var register = regexp.MustCompile(`^r\w+ +0x`)

// String leaves out registers, the runtime's own goroutines, and those at rest.
func (e *excerpt) String() string {
	const maxParagraphs = 5
	e.mu.Lock()
	defer e.mu.Unlock()
	paragraphs := slices.DeleteFunc(strings.Split(strings.TrimSpace(string(e.text)), "\n\n"), func(paragraph string) bool {
		header, _, _ := strings.Cut(paragraph, "\n")
		return register.MatchString(header) ||
			strings.HasPrefix(header, "goroutine ") && (!strings.Contains(header, "synctest bubble") || strings.Contains(header, "(durable)"))
	})
	return strings.Join(paragraphs[:min(len(paragraphs), maxParagraphs)], "\n\n")
}
