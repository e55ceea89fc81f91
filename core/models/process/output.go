package process

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strings"
	"time"
	"unicode"

	"golang.org/x/time/rate"
)

const (
	maxLineBytes      = 4096
	maxLinesPerSecond = 200
	maxLinesAtOnce    = 2000
	// redrawEvery is how often a line that is drawn over, as a progress bar is, gets logged.
	redrawEvery = 5 * time.Second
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
	var loggedBar time.Time
	var lastLogged, lastBar string
	lines := bufio.NewScanner(o.source)
	lines.Split(splitLines)
	for lines.Scan() {
		line, now := plainText(lines.Text()), options.Clock.Now()
		if line == "" {
			continue
		}
		o.last = line
		if exceptionLine.MatchString(line) {
			o.exception = line
		}
		isRedrawn := redrawnLine.MatchString(lines.Text())
		if isRedrawn && now.Sub(loggedBar) < redrawEvery || line == lastLogged && line == lastBar {
			continue
		}
		if isRedrawn {
			loggedBar, lastBar = now, line
		}
		if !limiter.AllowN(now, 1) {
			dropped++
			continue
		}
		reportDropped()
		options.Logger.Info("model", "output", line)
		lastLogged = line
	}
}

func (o *output) close() {
	_ = o.source.Close()
	<-o.drained
}

// splitLines keeps each line's ending. It also breaks at a lone carriage return, and after maxLineBytes.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	data = data[:min(len(data), maxLineBytes)]
	isAll := len(data) == maxLineBytes || atEOF
	end := bytes.IndexAny(data, "\r\n") + 1
	if end > 0 && data[end-1] == '\r' {
		switch {
		case end < len(data) && data[end] == '\n':
			end++
		case end == len(data) && !isAll:
			end = 0 // The next byte says whether the line is drawn over.
		}
	}
	if end == 0 && isAll {
		end = len(data)
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

var (
	// terminalCode matches colours and cursor moves, and titles and links.
	terminalCode = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b]*(\a|\x1b\\)`)
	// redrawnLine ends by going back to its own start, or to the line above, as nested bars do.
	redrawnLine = regexp.MustCompile(`(\r|\x1b\[\d*A\r?\n?)$`)
)

func plainText(line string) string {
	return strings.TrimRight(strings.Map(printable, terminalCode.ReplaceAllString(line, "")), " ")
}

func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}
