package e2e

import (
	"net/http"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/chromedp/chromedp"

	"github.com/worldtick/worldtick/core/model"
	public "github.com/worldtick/worldtick/core/server"
)

func TestAReloadKeepsThePlaceInLineAndTheInputs(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"", "mine.png"} {
		w := newWitness()
		w.info.StartInputs = []model.StartInput{promptInput, {Name: "image", Kind: model.FileInput}}
		url := w.embed(t, withALine)
		first, _ := play(t, url)
		page := startChromium(t).open(url)
		page.waitState("form")
		page.do(chromedp.SetValue(chromedp.CSS("textarea"), "a forest"))
		page.start(file)
		page.waitText("#notice", "number 1 in line")
		last := newClient(t)
		last.join(t, last.offer(t, url+offerPath, ""))

		// Coming back only once the server has seen the page go is the harder case.
		page.do(chromedp.Navigate(url + "/healthz"))
		eventually(t, "the line to shorten", func() bool {
			_, metrics, _, _ := call(http.MethodGet, url+"/metrics", "", "", "")
			return strings.Contains(metrics, "worldtick_sessions_waiting 1")
		})
		page.do(chromedp.Navigate(url))
		if file != "" {
			page.waitText("#notice", "Choose mine.png again")
			page.start(file)
		}
		page.waitText("#notice", "number 1 in line")
		first.send(message{"type": "disconnect"})
		page.waitState("playing")
		w.await(t, "the same inputs", func() bool {
			inputs := w.lastStart().Inputs
			return inputs["story"].Text == "a forest" && (inputs["image"].File != nil) == (file != "")
		})
		page.close()
	}
}

func TestAfterALostConnectionTheNextWorldHasTheSameInputs(t *testing.T) {
	t.Parallel()
	w := newWitness()
	w.info.StartInputs = []model.StartInput{imageInput}
	url := w.embed(t, func(config *public.Config) { config.Session.ResumeGrace = 0 })
	page := startChromium(t).open(url+onlyWebSocket, before(`{
		const send = WebSocket.prototype.send;
		WebSocket.prototype.send = function (data) { window.socket = this; send.call(this, data); };
	}`))
	page.start("first.png")
	page.waitState("playing")
	w.change(func() { w.starts = nil })
	page.run("socket.close()")
	w.awaitImage(t, "first.png")
}

func TestAReloadDuringARestartKeepsThePlaceInLine(t *testing.T) {
	t.Parallel()
	w, loaded := newWitness(), make(chan struct{})
	w.lost = make(chan error, 1)
	w.info.Assets = fstest.MapFS{"adapter.js": {Data: []byte(`export default {mount: ({slots}) => slots.panel.append("mounted")}`)}}
	url := w.embed(t, withALine)
	first, _ := play(t, url)
	page := startChromium(t).open(url)
	page.waitText("#notice", "number 1 in line")
	last := newClient(t)
	last.join(t, last.offer(t, url+offerPath, ""))
	w.change(func() { w.loaded = loaded })
	w.lost <- model.ErrLost
	first.waitMessage(t, "closed")

	page.do(chromedp.Reload())
	page.waitText("#notice", "number 1 in line")
	close(loaded)
	page.waitState("playing")
	page.waitText("#slot-panel", "mounted")
}
