package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progressLine draws a bar from the first frame on. Lines written to it go
// between the bar's drawings, and never into one.
type progressLine struct {
	out   io.Writer
	mutex sync.Mutex
	bar   *progressbar.ProgressBar
	// open means that the bar may be on the current line.
	open bool
}

func (p *progressLine) set(frames, total int64) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.bar == nil {
		every := 5 * time.Second
		if p.onTerminal() {
			every = 100 * time.Millisecond
		}
		p.bar = progressbar.NewOptions64(cmp.Or(total, -1), progressbar.OptionSetWriter(barWriter{p}), progressbar.OptionThrottle(every),
			progressbar.OptionSetDescription("rendering"), progressbar.OptionSetWidth(24), progressbar.OptionShowCount(),
			progressbar.OptionShowIts(), progressbar.OptionSetItsString("frames"), progressbar.OptionSetSpinnerChangeInterval(0))
	}
	_ = p.bar.Set64(frames)
}

func (p *progressLine) onTerminal() bool {
	file, ok := p.out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Write takes whole lines.
func (p *progressLine) Write(lines []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.open {
		fmt.Fprintln(p.out)
		p.open = false
	}
	return p.out.Write(lines)
}

// finish ends the bar's line.
func (p *progressLine) finish() { _, _ = p.Write(nil) }

// barWriter is used only inside set, which holds the mutex.
type barWriter struct{ line *progressLine }

func (w barWriter) Write(drawing []byte) (int, error) {
	w.line.open = true
	return w.line.out.Write(drawing)
}
