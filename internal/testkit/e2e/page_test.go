package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

const (
	active = "worldtick_sessions_active"
	opened = "worldtick_sessions_opened_total"

	onlyWebRTC    = "/?transport=webrtc"
	onlyWebSocket = "/?transport=websocket"
)

// blockWebRTC spoils the password, so that the server ignores the browser's packets as a firewall would.
const blockWebRTC = `{
	const apply = RTCPeerConnection.prototype.setRemoteDescription;
	RTCPeerConnection.prototype.setRemoteDescription = function ({type, sdp}) {
		return apply.call(this, {type, sdp: sdp.replaceAll("a=ice-pwd:", "a=ice-pwd:x")});
	};
}`

func profileRecords(t *testing.T, path string) (records []message) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		var record message
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatalf("%v in the profile's line %q", err, line)
		}
		records = append(records, record)
	}
	return records
}

func TestAKeyPressReachesThePictureAndTheProfile(t *testing.T) {
	t.Parallel()
	profile := filepath.Join(t.TempDir(), "profile.jsonl")
	s := servePattern(t, "--profile", profile, "--drain-timeout", "0s")
	page := startChromium(t).open(s.url)
	page.playsPattern()
	if size := evaluate[string](page, "video.videoWidth + 'x' + video.videoHeight"); size != "320x192" {
		t.Errorf("the video is %s", size)
	}
	page.waitText("#latency", "ms")
	page.waitText("#frame-rate", "fps")
	s.waitMetric("worldtick_input_to_display_seconds_count", 2)

	page.click(`[data-event="storm"]`)
	page.waitFor(`document.querySelector('[data-event="storm"]').ariaPressed === "true"`)
	page.click(`[data-event="storm"]`)
	page.waitFor(`document.querySelector('[data-event="storm"]').ariaPressed === "false"`)
	if rejected := s.metric("worldtick_messages_rejected_total"); rejected != 0 {
		t.Errorf("the server rejected %v of the page's messages", rejected)
	}

	s.terminate()
	s.exitCode()
	medians := map[any]float64{}
	for _, record := range profileRecords(t, profile) {
		if median, ok := record["median_s"].(float64); ok {
			medians[record["metric"]] = median
		}
	}
	// The way to the screen contains the way to the sender.
	if display, write := medians["input_to_display_s"], medians["input_to_window_write_s"]; write <= 0 || display <= write || display > patience.Seconds() {
		t.Errorf("implausible medians: %v", medians)
	}
}

func TestTheDefaultServerPlaysFlyover(t *testing.T) {
	t.Parallel()
	page := startChromium(t).open(serve(t).url)
	page.waitState("playing")
	if width := evaluate[int](page, "video.videoWidth"); width < 832 {
		t.Errorf("the video is %d pixels wide", width)
	}
	page.keyDown("w")
	page.waitText("#latency", "ms")
	page.waitText("#frame-rate", "fps")
	page.screenshot("flying")

	page.do(chromedp.EmulateViewport(360, 740))
	page.waitFor("innerWidth === 360")
	page.screenshot("narrow")
	if width := evaluate[int](page, "document.documentElement.scrollWidth"); width > 360 {
		t.Errorf("in a phone's window the page is %d pixels wide", width)
	}
}

func TestLosingTheFocusReleasesKeys(t *testing.T) {
	t.Parallel()
	page := startChromium(t).open(servePattern(t).url)
	page.waitState("playing")
	page.keyDown("w")
	page.waitColour(red)
	page.waitFor(`document.querySelector('[data-key="w"]').ariaPressed === "true"`)
	evaluate[bool](page, `dispatchEvent(new Event("blur"))`)
	page.waitColour(blue)
	page.waitFor(`document.querySelector('[data-key="w"]').ariaPressed === "false"`)
}

func TestHeartbeatsMendALostRelease(t *testing.T) {
	t.Parallel()
	page := startChromium(t).open(servePattern(t).url + onlyWebRTC)
	page.waitState("playing")
	evaluate[bool](page, `{
		const send = RTCDataChannel.prototype.send;
		RTCDataChannel.prototype.send = function (text) { if (!text.includes("keyup")) send.call(this, text); };
		true }`)
	page.keyDown("w")
	page.waitColour(red)
	page.keyUp("w")
	page.waitColour(blue)
}

func TestABusyServerIsTriedUntilThePlaceIsFree(t *testing.T) {
	t.Parallel()
	s := servePattern(t)
	first, _ := play(t, s.url)
	page := startChromium(t).open(s.url)
	page.waitState("busy")
	first.send(message{"type": "disconnect"})
	page.waitState("playing")

	page.click("#leave")
	page.waitState("ended")
	s.waitMetric(active, 0)
	page.click("#submit")
	page.playsPattern()
}

func TestTheLineShowsAPosition(t *testing.T) {
	t.Parallel()
	s := servePattern(t, "--max-waiting", "2")
	first, _ := play(t, s.url)
	second := newClient(t)
	second.join(t, second.offer(t, s.url+offerPath, ""))
	page := startChromium(t).open(s.url)
	page.waitState("waiting")
	page.waitText("#notice", "number 2 in line")
	second.send(message{"type": "disconnect"})
	page.waitText("#notice", "number 1 in line")
	first.send(message{"type": "disconnect"})
	page.playsPattern()
}

func TestAReload(t *testing.T) {
	t.Parallel()
	browser := startChromium(t)
	for grace, wantSessions := range map[string]float64{"1m": 1, "0s": 2} {
		s := servePattern(t, "--resume-grace", grace, "--silence-timeout", "5m")
		page := browser.open(s.url)
		page.waitState("playing")
		page.do(chromedp.Reload())
		page.playsPattern()
		if sessions := s.metric(opened); sessions != wantSessions {
			t.Errorf("with a grace of %s there were %v sessions, want %v", grace, sessions, wantSessions)
		}
		page.close()
	}
}

func TestASpectatorSeesThePlayersPicture(t *testing.T) {
	t.Parallel()
	s := servePattern(t)
	browser := startChromium(t)
	anyone := browser.open(s.url + "/?watch")
	anyone.waitState("waiting")
	player := browser.open(s.url)
	player.waitState("playing")
	anyone.waitState("watching")
	anyone.close()
	s.waitMetric("worldtick_spectators", 0)

	friend := browser.open(evaluate[string](player, "share.href"))
	friend.waitState("watching")
	player.keyDown("w")
	friend.waitColour(red)
	player.click("#leave")
	friend.waitState("ended")
}

func TestEndingsAreExplained(t *testing.T) {
	t.Parallel()
	browser := startChromium(t)
	for want, args := range map[string][]string{
		"played this world to its end": {"--model-opt", "steps=2"},
		"<b>out of memory</b>":         {"--model-opt", `faults={step: 1, error: <b>out of memory</b>, fatal: true}`, "--warmup-chunks", "0"},
	} {
		page := browser.open(servePattern(t, args...).url)
		page.waitText("#notice", want)
		page.waitState("ended")
		if !evaluate[bool](page, "toast.hidden") {
			t.Errorf("beside the ending, the page still says %q", page.text("#toast"))
		}
		page.close()
	}
}

func TestThePageOutlivesItsServer(t *testing.T) {
	t.Parallel()
	s := servePattern(t, "--drain-timeout", "0s")
	page := startChromium(t).open(s.url)
	page.waitState("playing")
	s.terminate()
	page.waitState("unreachable")
	servePattern(t, "--listen", "127.0.0.1:"+s.port)
	page.playsPattern()
}

func TestLoggingIn(t *testing.T) {
	t.Parallel()
	const token = "a+long/secret-for-this-test="
	s := servePattern(t, "--token-file", writeFile(t, "token", token+"\n"), "--log-level", "debug")
	page := startChromium(t).open(s.url)
	page.waitState("login")
	page.do(chromedp.SendKeys(chromedp.CSS("input"), "wrong\r"))
	page.waitText("#notice", "not this server's token")
	page.do(chromedp.SendKeys(chromedp.CSS("input"), token+"\r"))
	page.playsPattern()
	page.click("#leave")

	// Another name for the server has no cookie yet.
	link := fmt.Sprintf("http://localhost:%s/login?token=%s", s.port, token)
	page.do(chromedp.Navigate(link + "-outdated"))
	page.waitText("#notice", "token in that link is not")
	page.do(chromedp.Navigate(link))
	page.waitState("playing")
	if address := evaluate[string](page, "location.href + document.cookie"); address != "http://localhost:"+s.port+"/" {
		t.Errorf("the page can see %q", address)
	}
	if regexp.MustCompile("long.{1,3}secret").MatchString(s.output.String()) {
		t.Error("the token is in the log")
	}
}

func TestAFailedConnectionNamesItsCause(t *testing.T) {
	t.Parallel()
	s := servePattern(t, "--max-sessions", "2")
	browser := startChromium(t)
	page := browser.open(s.url+onlyWebRTC, before(`RTCRtpReceiver.getCapabilities = () => ({codecs: [{mimeType: "video/VP8"}]})`))
	page.waitText("#notice", "cannot decode H.264")

	page = browser.open(s.url+onlyWebRTC, before(blockWebRTC), before(`{ const wait = setTimeout; setTimeout = (work, ms) => wait(work, Math.min(ms, 2000)); }`))
	page.waitState("failed")
	page.waitText("#notice", "udp 127.0.0.1:"+s.port)
	page.waitText("#notice", "TURN server")
}
