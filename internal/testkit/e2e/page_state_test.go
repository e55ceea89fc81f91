package e2e

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	public "github.com/worldtick/worldtick/core/server"
)

var (
	promptInput = model.StartInput{Name: "story", Kind: model.TextInput, Default: model.Value{Text: "a beach"}}
	imageInput  = model.StartInput{Name: "image", Kind: model.FileInput, Required: true}
)

func withALine(config *public.Config) { config.Session.MaxWaiting = 4 }

// start fills in the form's file, if there is a name, and sends it.
func (p *tab) start(file string) {
	p.t.Helper()
	p.waitFor(`!document.querySelector("#form").hidden && document.querySelector("#fields").hasChildNodes()`)
	if file != "" {
		p.upload(file, "pixels of "+file)
	}
	p.click("#submit")
}

// lastStart must be called inside await or change.
func (w *witness) lastStart() model.Start {
	if len(w.starts) == 0 {
		return model.Start{}
	}
	return w.starts[len(w.starts)-1]
}

func (w *witness) awaitImage(t *testing.T, name string) {
	t.Helper()
	w.await(t, "a world from "+name, func() bool {
		file := w.lastStart().Inputs["image"].File
		return file != nil && file.Name == name && string(file.Data) == "pixels of "+name
	})
}

func TestThePageShowsTheEventThatTheModelGets(t *testing.T) {
	t.Parallel()
	w := newWitness()
	w.info.Input.Events = []input.TextEvent{{ID: "storm", Prompt: "a storm"}}
	w.info.StartInputs = []model.StartInput{promptInput}
	page := startChromium(t).open(w.embed(t))
	page.start("")
	page.waitState("playing")
	page.click(`[data-event="storm"]`)
	w.await(t, "the storm", func() bool { return w.latest.Event == "storm" })
	for generation, renew := range []func(){func() { page.click("#reset") }, func() { page.click("#change"); page.start("") }} {
		renew()
		w.await(t, "a new world", func() bool { return w.lastStart().Generation == generation+1 })
		page.waitFrames(6)
		w.change(func() {
			page.expect(`document.querySelector('[data-event="storm"]').ariaPressed === "` + map[string]string{"": "false", "storm": "true"}[w.latest.Event] + `"`)
		})
	}
}

func TestAStepFromBeforeAClickLeavesItsEventActive(t *testing.T) {
	t.Parallel()
	w := newWitness()
	w.info.Input.Events = []input.TextEvent{{ID: "storm", Prompt: "a storm"}}
	page := w.playing(t)
	w.gate.Lock()
	resume := sync.OnceFunc(w.gate.Unlock)
	defer resume()
	page.waitState("stalled")
	const storm = `document.querySelector('[data-event="storm"]')`
	page.run(storm + ".click()")
	page.waitFor(storm + `.ariaPressed === "true"`)
	page.run(`window.wentOff = false;
		new MutationObserver(() => (wentOff ||= ` + storm + `.ariaPressed !== "true")).observe(document.body, {attributes: true, childList: true, subtree: true})`)
	resume()
	w.await(t, "the storm", func() bool { return w.latest.Event == "storm" })
	page.waitFrames(6)
	page.expect("!wentOff")
}

func TestThePageStartsAfreshWithAnotherModel(t *testing.T) {
	t.Parallel()
	first, second := newWitness("w"), newWitness("x")
	first.info.StartInputs = []model.StartInput{imageInput, promptInput}
	first.info.Assets = fstest.MapFS{"adapter.js": {Data: []byte(`export default {mount: ({slots}) => slots.panel.append("first")}`)}}
	second.info.Name = "another"
	second.info.Assets = fstest.MapFS{"adapter.js": {Data: []byte(`export default {mount: ({slots}) => slots.panel.append("second")}`)}}
	url, stop := first.embedUntilStopped(t)
	page := startChromium(t).open(url)
	page.start("first.png")
	page.waitState("playing")
	stop()
	page.waitState("unreachable")
	second.embed(t, func(config *public.Config) { config.Listen = strings.TrimPrefix(url, "http://") })
	page.waitState("playing")
	page.expect(`document.querySelector("h1").innerText.includes("another") && document.querySelector("#slot-panel").innerText === "second"`)
	page.keyDown("x")
	second.awaitKeys(t, "x")
}

func TestAnotherImageKeepsThePlaceAndTheSpectatorLink(t *testing.T) {
	t.Parallel()
	for transport, query := range map[string]string{"webrtc": onlyWebRTC, "websocket": onlyWebSocket} {
		t.Run(transport, func(t *testing.T) {
			w := newWitness()
			w.info.StartInputs = []model.StartInput{imageInput}
			url, browser := w.embed(t, withALine), startChromium(t)
			player := browser.open(url + query)
			player.start("first.png")
			player.waitState("playing")
			link := evaluate[string](player, "share.href")
			friend, next := browser.open(link), browser.open(url)
			friend.waitState("watching")
			next.start("next.png")
			next.waitState("waiting")

			player.click("#change")
			player.start("second.png")
			w.awaitImage(t, "second.png")
			player.waitState("playing")
			player.expect(`share.href === "` + link + `"`)
			friend.waitState("watching")
			friend.waitFrames(3)
			next.expect(clientState + `.phase === "waiting"`)
			player.click("#leave")
			w.awaitImage(t, "next.png")
		})
	}
}

func TestTheFormKeepsWhatIsTypedWhenAClipEnds(t *testing.T) {
	t.Parallel()
	for ending, staysOpen := range map[string]bool{"complete": true, "ended": false} {
		w := newWitness()
		w.info.StartInputs, w.info.StayOpen = []model.StartInput{promptInput}, staysOpen
		page := startChromium(t).open(w.embed(t))
		page.start("")
		page.waitState("playing")
		page.click("#change")
		page.run(`form.story.value = ""`)
		page.do(chromedp.SendKeys(chromedp.CSS("textarea"), "a dark for"))
		w.change(func() { w.steps = 1 })
		page.waitState(ending)
		w.change(func() { w.steps = 0 })
		// These go wherever the focus is.
		page.do(chromedp.KeyEvent("est"))
		page.click("#submit")
		w.await(t, "a world from all that was typed", func() bool { return w.lastStart().Inputs["story"].Text == "a dark forest" })
		page.close()
	}
}

func TestTheFormKeepsTheWorldsValuesAfterAResume(t *testing.T) {
	t.Parallel()
	w := newWitness()
	w.info.StartInputs = []model.StartInput{imageInput, promptInput}
	page := startChromium(t).open(w.embed(t, func(config *public.Config) { config.Session.ResumeGrace = time.Minute }))
	page.waitState("form")
	page.do(chromedp.SetValue(chromedp.CSS("textarea"), "a forest"))
	page.start("first.png")
	page.waitState("playing")
	page.do(chromedp.Reload())
	page.waitState("playing")
	page.click("#change")
	page.waitText("#form", "Keeps first.png")
	page.screenshot("resumed")
	page.start("")
	w.await(t, "the same inputs again", func() bool { return w.lastStart().Generation == 1 && w.lastStart().Inputs["story"].Text == "a forest" })
	w.awaitImage(t, "first.png")
}

func TestTheFormRefusesANumberThatItWouldRound(t *testing.T) {
	t.Parallel()
	w := newWitness()
	w.info.StartInputs = []model.StartInput{{Name: "seed", Kind: model.NumberInput}}
	page := startChromium(t).open(w.embed(t))
	page.waitState("form")
	page.run(`form.seed.value = ""`)
	page.do(chromedp.SendKeys(chromedp.CSS("[name=seed]"), "9007199254740993\r"))
	page.expect(`form.seed.validationMessage.includes("9007199254740991") && document.body.dataset.state === "form"`)
}

func TestAHungModelIsNotShownAsLive(t *testing.T) {
	t.Parallel()
	w := newWitness()
	page := w.playing(t)
	w.gate.Lock()
	resume := sync.OnceFunc(w.gate.Unlock)
	defer resume()
	page.waitState("stalled")
	page.waitText("#banner", "No new picture")
	resume()
	page.waitState("playing")
}

func TestTheTimeLimitShowsBeforeItStrikes(t *testing.T) {
	t.Parallel()
	s, browser := servePattern(t, "--time-limit", "90s", "--max-waiting", "1"), startChromium(t)
	page := browser.open(s.url)
	page.waitText("#time-left", "1:2")
	page.screenshot("counting")
	next := browser.open(s.url)
	next.waitText("#notice", "The wait is about")
	next.waitText("#notice", "A turn lasts 90 seconds")
	next.screenshot("waiting")
}

func TestABlockedPictureAsksForAClick(t *testing.T) {
	t.Parallel()
	// As Safari does in Low Power Mode, even for a muted video.
	page := startChromium(t).open(servePattern(t).url, before(`{
		const play = HTMLMediaElement.prototype.play;
		let clicked = false;
		addEventListener("click", () => (clicked = true), true);
		Object.defineProperty(HTMLMediaElement.prototype, "autoplay", {set() {}});
		HTMLMediaElement.prototype.play = function () { return clicked ? play.call(this) : Promise.reject(new DOMException("", "NotAllowedError")); };
	}`))
	page.waitState("paused")
	page.click("#submit")
	page.playsPattern()
}

func TestASpectatorIsToldThatTheModelFailed(t *testing.T) {
	t.Parallel()
	w := newWitness()
	player := w.playing(t)
	link, browser := evaluate[string](player, "share.href"), startChromium(t)
	friends := []*tab{browser.open(link + "&transport=webrtc"), browser.open(link + "&transport=websocket")}
	for _, friend := range friends {
		friend.waitState("watching")
	}
	w.change(func() { w.failure = model.Fatal(errors.New("out of memory")) })
	for _, friend := range friends {
		friend.waitState("ended")
		friend.waitText("#notice", "The model failed")
	}
}

func TestALoginLinkKeepsASpectatorASpectator(t *testing.T) {
	t.Parallel()
	url := newWitness().embed(t, func(config *public.Config) { config.Token = "sesame" })
	page := startChromium(t).open(url + "/login?token=wrong&watch")
	page.waitText("#notice", "token in that link is not")
	page.do(chromedp.SendKeys(chromedp.CSS("input"), "sesame\r"))
	page.waitText("#notice", "Nobody is playing")
	page = startChromium(t).open(url + "/login?token=sesame&watch")
	page.waitText("#notice", "Nobody is playing")
}

func TestASeedInTheAddressBeginsEveryWorld(t *testing.T) {
	t.Parallel()
	for _, query := range []string{onlyWebRTC, onlyWebSocket} {
		w := newWitness()
		url := w.embed(t) + query
		page := startChromium(t).open(url + "&seed=seven")
		page.waitText("#notice", "seed")
		page.do(chromedp.Navigate(url + "&seed=7"))
		page.waitState("playing")
		w.await(t, "the seed", func() bool { return w.lastStart().Seed == 7 })
		page.click("#reset")
		w.await(t, "the same seed again", func() bool { return w.lastStart().Generation == 1 && w.lastStart().Seed == 7 })
		page.close()
	}
}
