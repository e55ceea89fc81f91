package process

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/time/rate"
)

const (
	maxLineBytes      = 4096
	maxLinesPerSecond = 200
	maxLinesAtOnce    = 2000
)

// output copies what a worker prints to the log.
type output struct {
	source  io.ReadCloser
	drained chan struct{}
	// last is the latest line, and exception the latest that ends a traceback. Read them only after close.
	last, exception string
}

var exceptionLine = regexp.MustCompile(`^[\w.]+(Error|Exception): \S`)

// lastWords returns the line that best explains an exit. Under torchrun the
// very last one only closes its report.
func (o *output) lastWords() string {
	if strings.ContainsFunc(o.last, unicode.IsLetter) {
		return o.last
	}
	return o.exception
}

func logOutput(source io.ReadCloser, options *Options) *output {
	o := &output{source: source, drained: make(chan struct{})}
	go o.copy(options)
	return o
}

func (o *output) copy(options *Options) {
	defer close(o.drained)
	limiter, dropped := rate.NewLimiter(maxLinesPerSecond, maxLinesAtOnce), 0
	reportDropped := func() {
		if dropped > 0 {
			options.Logger.Warn("the model prints too fast to log", "lines_dropped", dropped)
			dropped = 0
		}
	}
	defer reportDropped()
	lines := bufio.NewScanner(o.source)
	lines.Split(splitLines)
	for lines.Scan() {
		line := strings.TrimRight(strings.Map(printable, lines.Text()), " ")
		if line == "" {
			continue
		}
		o.last = line
		if exceptionLine.MatchString(line) {
			o.exception = line
		}
		if !limiter.AllowN(options.Clock.Now(), 1) {
			dropped++
			continue
		}
		reportDropped()
		options.Logger.Info("model", "output", line)
	}
}

func (o *output) close() {
	_ = o.source.Close()
	<-o.drained
}

// splitLines also breaks at a carriage return, as progress bars print them, and after maxLineBytes.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	data = data[:min(len(data), maxLineBytes)]
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
		return end + 1, data[:end], nil
	}
	if len(data) == maxLineBytes || (atEOF && len(data) > 0) {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}
