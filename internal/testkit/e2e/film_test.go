package e2e

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

var filmPath = flag.String("film", "", "where TestFilmFlyover writes its animated WebP")

// It checks nothing, so only `make screenshot` runs it.
func TestFilmFlyover(t *testing.T) {
	if *filmPath == "" {
		t.Skip("run it with make screenshot")
	}
	ffmpeg := needs.Program(t, "ffmpeg")
	p := startChromium(t).open(serve(t).url, chromedp.EmulateViewport(850, 730))
	p.waitState("playing")
	p.keyDown("w")
	time.Sleep(4 * time.Second) // for the figures to settle

	frames := p.film(func() {
		for _, move := range []struct{ key, event string }{{"a", "sunset"}, {"d", "snow"}} {
			p.keyDown(move.key)
			time.Sleep(900 * time.Millisecond)
			p.keyUp(move.key)
			p.run(fmt.Sprintf(`document.querySelector("[data-event=%s]").click()`, move.event))
			time.Sleep(1500 * time.Millisecond)
		}
	})
	// libwebp_anim is smaller, but leaves stale blocks in a sky that changes slowly.
	output, err := exec.Command(ffmpeg, "-y", "-f", "concat", "-safe", "0", "-i", writeFile(t, "frames.txt", frames),
		"-vf", "fps=10,scale=640:-2", "-c:v", "libwebp", "-quality", "35", "-t", "5", "-loop", "0", *filmPath).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// film saves what the tab shows during play, and returns the list of files and their true lengths for FFmpeg.
func (p *tab) film(play func()) string {
	ctx, stop := context.WithCancel(p.ctx)
	frames, filmed := chromedp.Events(ctx, page.ScreencastFrame), make(chan []page.EventScreencastFrame)
	go func() {
		var all []page.EventScreencastFrame
		for frame, err := range frames {
			if err == nil {
				all = append(all, frame)
				_, _ = chromedp.Call(ctx, page.ScreencastFrameAck, page.ScreencastFrameAckParams{SessionID: frame.SessionID})
			}
		}
		filmed <- all
	}()
	p.call("Page.startScreencast", message{"format": "jpeg", "quality": 95})
	play()
	stop()
	all := <-filmed
	// They are compressed side by side, and can overtake each other.
	slices.SortFunc(all, func(a, b page.EventScreencastFrame) int {
		return cmp.Compare(a.Metadata.Timestamp, b.Metadata.Timestamp)
	})
	var list strings.Builder
	for i := 1; i < len(all); i++ {
		seconds := all[i].Metadata.Timestamp - all[i-1].Metadata.Timestamp
		fmt.Fprintf(&list, "file '%s'\nduration %f\n", writeFile(p.t, "frame.jpg", string(all[i-1].Data)), seconds)
	}
	return list.String()
}
