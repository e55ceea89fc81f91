package e2e

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
)

// flasher draws one white frame a second, with a beep on the left.
type flasher struct {
	*witness
	fps, drawn int
}

func serveFlasher(t *testing.T, fps int) string {
	t.Helper()
	inner := newWitness("w")
	inner.info.Rate, inner.info.Frames, inner.info.Audio = timeline.FPS(int64(fps)), 1, model.Audio{Rate: 48000, Channels: 2}
	return (&witness{inner: flasher{witness: inner, fps: fps}}).embed(t)
}

func (f flasher) Start(context.Context, model.Start) (model.Rollout, error) {
	return &flasherRollout{f}, nil
}
func (f flasher) Next() (int, bool) { return 1, true }

type flasherRollout struct{ flasher }

func (f *flasherRollout) Step(context.Context, *model.Step) (model.Chunk, error) {
	pixels, samples := make([]byte, 36*64*3), make([]float32, 2*48000/f.fps)
	if f.drawn++; f.drawn%f.fps == 0 {
		pixels = bytes.Repeat([]byte{255}, len(pixels))
		for i := 0; i < len(samples); i += 2 {
			samples[i] = float32(math.Sin(float64(i)/16)) / 2
		}
	}
	return model.Chunk{Tensor: tensor.Tensor{Shape: []int{1, 36, 64, 3}, DType: tensor.Uint8, Data: pixels}, Layout: tensor.THWC, Audio: samples}, nil
}

// openFlasher notes the times of `flashes` and of `beeps` on the left, and the `loudestRight`.
func openFlasher(t *testing.T, url string) *tab {
	t.Helper()
	page := startChromium(t).open(url)
	page.waitState("playing")
	page.run(`
		Object.assign(window, {flashes: [], beeps: [], loudestRight: 0});
		const connect = AudioNode.prototype.connect, samples = new Float32Array(8192);
		window.tap = (node) => {
			const splitter = connect.call(node, new ChannelSplitterNode(node.context));
			const [left, right] = [0, 1].map((channel) => connect.call(splitter, new AnalyserNode(node.context, {fftSize: samples.length}), channel));
			setInterval(() => {
				left.getFloatTimeDomainData(samples);
				const first = samples.findIndex((sample) => sample > 0.1), now = performance.now();
				if (first > 0 && now > (beeps.at(-1) ?? 0) + 500) beeps.push(now - ((samples.length - first) / node.context.sampleRate) * 1000);
				right.getFloatTimeDomainData(samples);
				loudestRight = Math.max(loudestRight, ...samples);
			}, 23);
		};
		AudioNode.prototype.connect = function (to) {
			if (to === this.context.destination) tap(this);
			return connect.call(this, to);
		};
		const watch = (now, frame) => {
			if (` + pixel(0.5, 0.5) + `[0] > 128) flashes.push(frame.expectedDisplayTime);
			` + video + `.requestVideoFrameCallback(watch);
		};
		` + video + `.requestVideoFrameCallback(watch);`)
	page.keyDown("w")
	page.run(`if (` + video + `.srcObject.getAudioTracks().length) tap(new AudioContext().createMediaStreamSource(` + video + `.srcObject))`)
	return page
}

func TestStereoStaysStereo(t *testing.T) {
	t.Parallel()
	for _, query := range []string{onlyWebRTC, onlyWebSocket} {
		page := openFlasher(t, serveFlasher(t, 20)+query)
		// Opus mixes down at a low bitrate, which a busy machine can cause for a while.
		right := 1.0
		for beep := 0; beep < 15 && right > 0.05; beep++ {
			page.run("loudestRight = 0; window.heard = beeps.length")
			page.waitFor("beeps.length > heard && performance.now() > beeps.at(-1) + 200")
			right = evaluate[float64](page, "loudestRight")
		}
		if right > 0.05 {
			t.Errorf("%s: a beep on the left reached %.2f on the right", query, right)
		}
		page.close()
	}
}

var beeps = flag.Int("sound.beeps", 0, "beeps for each row of TestMeasureSoundLag")

// It measures and checks nothing, so only `make sound-lag` runs it.
func TestMeasureSoundLag(t *testing.T) {
	if *beeps == 0 {
		t.Skip("run it with make sound-lag")
	}
	for _, fps := range []int{16, 30} {
		for _, query := range []string{onlyWebRTC, onlyWebSocket} {
			page := openFlasher(t, serveFlasher(t, fps)+query)
			time.Sleep(time.Duration(*beeps+5) * time.Second)
			lags := evaluate[[]float64](page, "beeps.slice(4).map((beep) => beep - flashes.find((flash) => Math.abs(beep - flash) < 500)).filter(isFinite)")
			if slices.Sort(lags); len(lags) == 0 {
				t.Fatal("no beep was heard")
			}
			fmt.Printf("%d fps, %s: sound follows the picture by a median of %.0f ms (%.0f to %.0f), of %d beeps\n",
				fps, query, lags[len(lags)/2], lags[0], lags[len(lags)-1], len(lags))
			page.click("#leave")
			page.close()
		}
	}
}
