// Package doctor checks a model against the contract and against real time,
// and a machine for what serving needs.
package doctor

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/stream/codec"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

// Doctor prints each finding as it is made.
type Doctor struct {
	Out   io.Writer
	Clock clock.Clock
	// Info is the model's declaration, once Model has it.
	Info *model.Info

	failures, warnings int
}

func (d *Doctor) ok(format string, args ...any) { d.print("ok", format, args) }

func (d *Doctor) warn(format string, args ...any) {
	d.warnings++
	d.print("warn", format, args)
}

func (d *Doctor) fail(format string, args ...any) {
	d.failures++
	d.print("FAIL", format, args)
}

func (d *Doctor) print(verdict, format string, args []any) {
	fmt.Fprintf(d.Out, "%-5s %s\n", verdict, fmt.Sprintf(format, args...))
}

// Conclude prints the totals, and reports whether nothing failed.
func (d *Doctor) Conclude() bool {
	fmt.Fprintf(d.Out, "\n%s, %s\n", counted(d.failures, "failure"), counted(d.warnings, "warning"))
	return d.failures == 0
}

// Machine checks the encoder, the ports, and whether video could reach a player.
func (d *Doctor) Machine(ctx context.Context, config rtc.Config, listen string) {
	d.ok("%s/%s with %s", runtime.GOOS, runtime.GOARCH, counted(runtime.GOMAXPROCS(0), "core"))
	d.checkEncoder(movingTexture(832, 480), 30)
	for _, finding := range rtc.Check(ctx, config, listen, rtc.Options{Clock: d.Clock}) {
		if finding.OK {
			d.ok("%s", finding.Text)
		} else {
			d.fail("%s", finding.Text)
		}
	}
}

const (
	encoderSample  = 24
	encoderBitrate = 4_000_000
)

// checkEncoder times one player's encoder, which has one core to itself at best.
func (d *Doctor) checkEncoder(pictures []*media.I420, fps float64) {
	size := media.Size{Width: pictures[0].Width, Height: pictures[0].Height}
	encoder, err := codec.NewH264(codec.Config{Width: size.Width, Height: size.Height, FPS: fps, Bitrate: encoderBitrate})
	if err != nil {
		d.fail("the H.264 encoder cannot start: %v", err)
		return
	}
	defer encoder.Close()
	var times durations
	for _, picture := range pictures {
		began := d.Clock.Now()
		if _, err := encoder.Encode(picture, false); err != nil {
			d.fail("the H.264 encoder failed: %v", err)
			return
		}
		times = append(times, d.Clock.Since(began))
	}
	took := times.quantile(0.5)
	share := took.Seconds() * fps
	text := fmt.Sprintf("H.264 at %v takes %v a frame: %.0f%% of a core for each player at %.4g fps", size, rounded(took), 100*share, fps)
	if share >= 1 {
		d.warn("%s. Frames would be dropped; lower the size or the rate", text)
	} else {
		d.ok("%s", text)
	}
}

func movingTexture(width, height int) []*media.I420 {
	pictures := make([]*media.I420, encoderSample)
	for frame := range pictures {
		pictures[frame] = media.NewI420(width, height)
		for i := range pictures[frame].Pix {
			x, y := i%width+3*frame, i/width+frame
			pictures[frame].Pix[i] = byte(64 + (x*y/97+x^y)%128)
		}
	}
	return pictures
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

// rounded keeps three or four digits.
func rounded(d time.Duration) time.Duration {
	unit := time.Microsecond
	for d >= 1000*unit && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit)
}
