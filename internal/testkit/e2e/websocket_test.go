package e2e

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/model"
	public "github.com/worldtick/worldtick/core/server"
)

func TestThePageFallsBackToAWebSocketInTheSamePlace(t *testing.T) {
	t.Parallel()
	w := newWitness("w")
	w.info.StartInputs = []model.StartInput{{Name: "image", Kind: model.FileInput}}
	url := w.embed(t, withALine)
	first, _ := play(t, url)
	// The socket is held back until someone has joined the line behind the page.
	page := startChromium(t).open(url, before(blockWebRTC), before(`{
		const check = VideoDecoder.isConfigSupported, send = WebSocket.prototype.send;
		VideoDecoder.isConfigSupported = (config) => new Promise((resolve) => (window.goOn = () => resolve(check(config))));
		WebSocket.prototype.send = function (data) { window.sentFile ||= typeof data !== "string"; send.call(this, data); };
	}`))
	page.start("first.png")
	page.waitFor("window.goOn")
	last := newClient(t)
	last.join(t, last.offer(t, url+offerPath, ""))
	page.run("goOn()")
	page.waitText("#notice", "number 1 in line")
	first.send(message{"type": "disconnect"})
	page.waitState("playing")
	page.expectTransport("websocket")
	w.awaitImage(t, "first.png")
	page.expect("window.sentFile === false")
}

func TestALargeFileGoesOverAWebSocketInSlices(t *testing.T) {
	t.Parallel()
	w, content := newWitness(), strings.Repeat("0123456", 400_000)
	w.info.StartInputs = []model.StartInput{imageInput}
	url := w.embed(t, func(config *public.Config) { config.MaxUploadBytes = 4 << 20 })
	page := startChromium(t).open(url+onlyWebSocket, before(`{
		const send = WebSocket.prototype.send;
		WebSocket.prototype.send = function (data) { window.largest = Math.max(window.largest ?? 0, data.size ?? 0); send.call(this, data); };
	}`))
	page.waitState("form")
	page.upload("large.png", content)
	page.click("#submit")
	w.await(t, "the whole file", func() bool {
		file := w.lastStart().Inputs["image"].File
		return file != nil && string(file.Data) == content
	})
	page.expect("largest <= 2 ** 20")
}

func TestAWebSocketPlaysAndMeasuresToTheGlass(t *testing.T) {
	t.Parallel()
	s := servePattern(t)
	browser := startChromium(t)
	page := browser.open(s.url+onlyWebSocket, before(`{
		const decode = VideoDecoder.prototype.decode;
		VideoDecoder.prototype.decode = function (chunk) { window.decoder = this; decode.call(this, chunk); };
	}`))
	page.playsPattern()
	page.expectTransport("websocket")
	s.waitMetric("worldtick_input_to_display_seconds_count", 2)
	page.expect(clientState + ".latencyMs > 0")

	// A decoder that has failed is replaced, and gets a keyframe.
	page.run("decoder.close()")
	page.playsPattern()

	friend := browser.open(s.url+"/?watch", before(blockWebRTC))
	friend.waitState("watching")
	friend.expectTransport("websocket")
	page.keyDown("w")
	friend.waitColour(red)
	if rejected := s.metric("worldtick_messages_rejected_total"); rejected != 0 {
		t.Errorf("the server rejected %v of the page's messages", rejected)
	}
}

func TestThePageFallsBackWhenWebRTCConnectsAndNoVideoArrives(t *testing.T) {
	t.Parallel()
	s := servePattern(t)
	// As behind a VPN that drops large packets.
	page := startChromium(t).open(s.url, before(`{
		RTCPeerConnection.prototype.getStats = async () => new Map();
		Object.defineProperty(RTCPeerConnection.prototype, "ontrack", {set() {}});
	}`))
	page.playsPattern()
	page.expectTransport("websocket")
	s.waitMetric(opened, 1)
}

func TestSoundOverAWebSocketFollowsTheServersClock(t *testing.T) {
	t.Parallel()
	s := servePattern(t)
	page := startChromium(t).open(s.url + "/healthz")
	// An hour of 20 ms packets, from a server whose clock differs by 0.02% and wraps. One minute in, 300 ms of them come in a lump.
	for _, drift := range []float64{0.9998, 1.0002} {
		got := evaluate[struct{ Gaps, Overlaps, LongestLead float64 }](page, fmt.Sprintf(`import("/static/socket_sound.js").then(({SoundClock}) => {
			const clock = new SoundClock(), got = {Gaps: 0, Overlaps: 0, LongestLead: 0};
			for (let i = 0, end; i < 180000; i++) {
				const now = (i >= 3000 && i < 3015 ? 3015 : i - i %% 2) * 0.02 * %v;
				const at = clock.schedule((i * 1800 - 90000) >>> 0, 0.02, now);
				if (at === null) continue;
				got.Gaps += at > end + 0.001;
				got.Overlaps += at < end - 0.001 || at < now;
				if (i > 3300 && i %% 2 === 0) got.LongestLead = Math.max(got.LongestLead, at - now);
				end = at + 0.02;
			}
			return got;
		})`, drift))
		if got.Overlaps > 0 || got.Gaps > 60 || got.LongestLead > 0.041 {
			t.Errorf("at a drift of %v: %+v", drift, got)
		}
	}
}

var presses = flag.Int("latency.presses", 0, "key presses for each transport in TestCompareTransports")

// It measures and checks nothing, so only `make transport-latency` runs it.
func TestCompareTransports(t *testing.T) {
	if *presses == 0 {
		t.Skip("run it with make transport-latency")
	}
	s := serve(t, "--model", "pattern", "--model-opt", "size=832x480", "--model-opt", "fps=30", "--model-opt", "step_time=5ms",
		"--model-opt", "first_frames=1", "--model-opt", "frames=1").waitReady()
	browser := startChromium(t)
	const rounds = 4
	latencies := map[string][]float64{}
	for range rounds {
		for _, query := range []string{onlyWebRTC, onlyWebSocket} {
			page := browser.open(s.url + query)
			page.playsPattern()
			page.waitFrames(60)
			for i := range *presses / rounds {
				page.run(`document.querySelector("worldtick-player").client.store.update({latencyMs: null})`)
				page.key([]string{"keyDown", "keyUp"}[i%2], "w", "KeyW", 0)
				// The pause varies, so that presses fall evenly within a frame.
				time.Sleep(time.Duration(200+i*13%33) * time.Millisecond)
				page.waitFor(clientState + ".latencyMs")
				latencies[query] = append(latencies[query], evaluate[float64](page, clientState+".latencyMs"))
			}
			page.click("#leave")
			page.waitState("ended")
			page.close()
		}
	}
	report := func(name string, sorted []float64) {
		fmt.Printf("%-10s key to glass: p50 %.0f ms, p90 %.0f ms, of %d presses\n", name, sorted[len(sorted)/2], sorted[len(sorted)*9/10], len(sorted))
	}
	report("WebRTC", slices.Sorted(slices.Values(latencies[onlyWebRTC])))
	report("WebSocket", slices.Sorted(slices.Values(latencies[onlyWebSocket])))

	var waits []float64
	for range 5 {
		page := browser.open(s.url, before(blockWebRTC), before(`new MutationObserver(() => {
			if (document.body?.dataset.state === "playing") window.playingAt ??= performance.now();
		}).observe(document, {subtree: true, attributes: true})`))
		page.waitState("playing")
		waits = append(waits, evaluate[float64](page, "playingAt"))
		page.click("#leave")
		page.waitState("ended")
		page.close()
	}
	slices.Sort(waits)
	fmt.Printf("With WebRTC blocked, from navigation to the picture: median %.0f ms (%.0f to %.0f)\n", waits[2], waits[0], waits[4])
}
