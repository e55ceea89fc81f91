package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/chromedp"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// unusedFeatures draw a toolbar that nobody sees, and more than double the cost of a start.
const unusedFeatures = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton," +
	"PreloadTopChromeWebUI,SpareRendererForSitePerProcess,Translate"

// loopbackOnly lets a browser connect on a machine with no network.
var loopbackOnly = []chromedp.ExecAllocatorOption{
	chromedp.Flag("allow-loopback-in-peer-connection", true),
	chromedp.Flag("disable-features", "WebRtcHideLocalIpsWithMdns,"+unusedFeatures),
	// Gradio's page would fetch fonts.
	chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"),
}

// browser is a test's own part of a headless Chromium: its tabs share cookies with no other test.
type browser struct {
	t   testing.TB
	ctx context.Context
}

// shared is the Chromium of every test that needs no flags or network of its own. TestMain stops it.
var shared struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func startChromium(t testing.TB) *browser {
	t.Helper()
	program := needs.Program(t, "chromium")
	shared.once.Do(func() { shared.ctx, shared.stop, shared.err = launch(program, loopbackOnly) })
	if shared.err != nil {
		t.Fatalf("starting Chromium: %v", shared.err)
	}
	ctx, stop := chromedp.NewContext(shared.ctx, chromedp.WithNewBrowserContext())
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return &browser{t, ctx}
}

// startChromiumWith leaves WebRTC as a user has it. It talks to the browser
// over a pipe, so chromedp.ExecPath may name a script that enters a network namespace.
func startChromiumWith(t testing.TB, options ...chromedp.ExecAllocatorOption) *browser {
	t.Helper()
	ctx, stop, err := launch(needs.Program(t, "chromium"), options)
	t.Cleanup(stop)
	if err != nil {
		t.Fatalf("starting Chromium: %v", err)
	}
	return &browser{t, ctx}
}

func launch(program string, options []chromedp.ExecAllocatorOption) (ctx context.Context, stop func(), err error) {
	options = slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-features", unusedFeatures),
		// With no GPU, the spinner alone keeps a core busy.
		chromedp.Flag("force-prefers-reduced-motion", true),
	}, options)
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stopBrowser := chromedp.NewContext(allocator)
	return ctx, func() { stopBrowser(); stopAllocator() }, chromedp.Do(ctx)
}

// tab is one page. An uncaught exception or a breach of the content security policy fails its test.
type tab struct {
	t     testing.TB
	ctx   context.Context
	close func()
	// outer is the page around a frame, which must begin at its top left corner. It takes the frame's input and screenshots.
	outer *tab
}

func (p *tab) top() *tab { return cmp.Or(p.outer, p) }

// open loads a page, after any actions that prepare the tab.
func (b *browser) open(url string, prepare ...chromedp.Action[chromedp.Void]) *tab {
	b.t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx)
	console, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range console {
			if err == nil && (message.IsException() || message.Source == "security") {
				b.t.Errorf("in the browser: %s", message)
			}
		}
	}()
	b.t.Cleanup(func() {
		closeTab()
		<-done
	})
	p := &tab{t: b.t, ctx: ctx, close: closeTab}
	// Other tests have windows too.
	p.call("Emulation.setFocusEmulationEnabled", message{"enabled": true})
	p.do(chromedp.EmulateViewport(880, 760))
	p.do(prepare...)
	p.do(chromedp.Navigate(url))
	return p
}

// before runs a script in each of a tab's documents, ahead of their own.
func before(script string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, cdp.Command[message, message]{Method: "Page.addScriptToEvaluateOnNewDocument"}, message{"source": script})
		return err
	})
}

// call sends a command of the DevTools protocol.
func (p *tab) call(method string, params message) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.top().ctx, patience)
	defer cancel()
	if _, err := chromedp.Call(ctx, cdp.Command[message, message]{Method: method}, params); err != nil {
		p.t.Fatalf("%s: %v", method, err)
	}
}

// run evaluates statements for their effect.
func (p *tab) run(script string) {
	p.t.Helper()
	evaluate[bool](p, "(async () => {"+script+"\n return true })()")
}

// expect fails the test unless a JavaScript condition holds now.
func (p *tab) expect(condition string) {
	p.t.Helper()
	if !evaluate[bool](p, "(async () => Boolean(await ("+condition+")))()") {
		p.t.Fatalf("it is not so that %s\nthe page says:\n%s", condition, p.text("body"))
	}
}

func (p *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, actions...); err != nil {
		p.t.Fatal(err)
	}
}

func evaluate[T any](p *tab, script string) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatalf("%s: %v", script, err)
	}
	return value
}

// waitFor polls a JavaScript condition.
func (p *tab) waitFor(condition string) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !evaluate[bool](p, "Boolean("+condition+")"); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("gave up waiting for %s\nthe page says:\n%s", condition, p.text("body"))
		}
	}
}

// clientState is a script for the state that the page is drawn from.
const clientState = `document.querySelector("worldtick-player").client.state`

// expectTransport checks what carries the picture.
func (p *tab) expectTransport(transport string) {
	p.t.Helper()
	p.expect(fmt.Sprintf("%s.transport === %q", clientState, transport))
}

// waitState waits for one of the states in the page's notice.js, and takes its screenshot.
func (p *tab) waitState(state string) {
	p.t.Helper()
	p.waitFor(fmt.Sprintf(`document.querySelector("worldtick-player")?.dataset.state === %q`, state))
	p.screenshot(state)
}

func (p *tab) text(selector string) string {
	p.t.Helper()
	return evaluate[string](p, fmt.Sprintf("document.querySelector(%q).innerText", selector))
}

func (p *tab) waitText(selector, part string) {
	p.t.Helper()
	p.waitFor(fmt.Sprintf("document.querySelector(%q)?.innerText.includes(%q)", selector, part))
}

func (p *tab) click(selector string) {
	p.t.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

func (p *tab) upload(name, content string) {
	p.t.Helper()
	p.do(chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{writeFile(p.t, name, content)}))
}

// video is a script for the video element, on the server's page or in another page's <worldtick-player>.
const video = `(document.querySelector("worldtick-player")?.shadowRoot ?? document).querySelector("video")`

// waitFrames waits until that many more frames have been decoded.
func (p *tab) waitFrames(count int) {
	p.t.Helper()
	const frames = video + `.getVideoPlaybackQuality().totalVideoFrames`
	p.waitFor(fmt.Sprintf("%s >= %d", frames, evaluate[int](p, frames)+count))
}

// pixel is a script for the colour, as [r, g, b, a], at a share of the video's width and height.
func pixel(x, y float64) string {
	return fmt.Sprintf(`((video, pen) => {
		pen.drawImage(video, video.videoWidth * %v, video.videoHeight * %v, 1, 1, 0, 0, 1, 1);
		return [...pen.getImageData(0, 0, 1, 1).data];
	})(%s, new OffscreenCanvas(1, 1).getContext("2d"))`, x, y, video)
}

// The colours of the pattern's band, as channels of a pixel.
const red, green, blue = 0, 1, 2

// waitColour waits until one channel stands out in the top fifth of the picture.
func (p *tab) waitColour(channel int) {
	p.t.Helper()
	p.waitFor(fmt.Sprintf("%s.slice(0, 3).every((level, i) => i === %d ? level > 170 : level < 110)", pixel(0.5, 0.1), channel))
}

// playsPattern checks the whole way of a key press, to the picture of the pattern model and back.
func (p *tab) playsPattern() {
	p.t.Helper()
	p.waitState("playing")
	p.waitColour(blue)
	p.keyDown("w")
	p.waitColour(red)
	p.keyUp("w")
	p.waitColour(blue)
}

const screenshotsVariable = "WORLDTICK_SCREENSHOTS"

// screenshot saves the page in the folder that screenshotsVariable names, if it is set.
func (p *tab) screenshot(name string) {
	p.t.Helper()
	folder := os.Getenv(screenshotsVariable)
	if folder == "" {
		return
	}
	picture, err := chromedp.Run(p.top().ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(filepath.Join(folder, strings.ReplaceAll(p.t.Name(), "/", "-")+"-"+name+".png"), picture, 0o644)
	}
	if err != nil {
		p.t.Errorf("taking a screenshot: %v", err)
	}
}
