package e2e

import (
	"fmt"
	"strings"

	"github.com/chromedp/chromedp"
)

// Modifiers, as the DevTools protocol counts them.
const withControl, withShift = 2, 8

func (p *tab) keyDown(letter string) { p.key("keyDown", letter, "Key"+strings.ToUpper(letter), 0) }
func (p *tab) keyUp(letter string)   { p.key("keyUp", letter, "Key"+strings.ToUpper(letter), 0) }

// key presses or releases the physical key code, on a layout where it types key.
func (p *tab) key(event, key, code string, modifiers int) {
	p.t.Helper()
	p.call("Input.dispatchKeyEvent", message{"type": event, "key": key, "code": code, "modifiers": modifiers})
}

type point struct{ X, Y float64 }

func (a point) plus(dx, dy float64) point { return point{a.X + dx, a.Y + dy} }

// within returns the point at a share of an element's width and height. It fails
// the test unless a finger there would touch that element, on screen and uncovered.
func (p *tab) within(selector string, x, y float64) point {
	p.t.Helper()
	at := evaluate[point](p, fmt.Sprintf(`(({left, top, width, height}) => ({X: left + width * %v, Y: top + height * %v}))(
		document.querySelector(%q).getBoundingClientRect())`, x, y, selector))
	p.expect(fmt.Sprintf("document.elementFromPoint(%v, %v)?.closest(%q)", at.X, at.Y, selector))
	return at
}

// mouse sends a mouseMoved, mousePressed or mouseReleased. The button is "none" for a move.
func (p *tab) mouse(event, button string, at point) {
	p.t.Helper()
	p.call("Input.dispatchMouseEvent", message{"type": event, "button": button, "x": at.X, "y": at.Y, "clickCount": 1})
}

func (p *tab) clickAt(at point) {
	p.t.Helper()
	p.mouse("mousePressed", "left", at)
	p.mouse("mouseReleased", "left", at)
}

// touch sends a touchStart or touchMove with every finger that is down, or a touchEnd with none.
func (p *tab) touch(event string, fingers ...point) {
	p.t.Helper()
	points := []message{}
	for id, at := range fingers {
		points = append(points, message{"id": id, "x": at.X, "y": at.Y})
	}
	p.call("Input.dispatchTouchEvent", message{"type": event, "touchPoints": points})
}

func (p *tab) tap(selector string) {
	p.t.Helper()
	p.touch("touchStart", p.within(selector, 0.5, 0.5))
	p.touch("touchEnd")
}

var (
	phoneUpright  = chromedp.EmulateViewport(390, 760, chromedp.EmulateMobile, chromedp.EmulateTouch, chromedp.EmulatePortrait)
	phoneSideways = chromedp.EmulateViewport(800, 360, chromedp.EmulateMobile, chromedp.EmulateTouch, chromedp.EmulateLandscape)
)

// listen defines loudness(), the peak of what the page has just sent to the
// speakers: through the video element or through Web Audio. Call it before any click.
func (p *tab) listen() {
	p.t.Helper()
	p.run(`
		const taps = [], connect = AudioNode.prototype.connect;
		const tap = (node) => connect.call(node, new AnalyserNode(node.context, {fftSize: 8192}));
		AudioNode.prototype.connect = function (to) {
			if (to === this.context.destination) taps.push(tap(this));
			return connect.call(this, to);
		};
		let ofVideo;
		window.loudness = () => {
			const {muted, paused, srcObject} = ` + video + `;
			const isAudible = !muted && !paused && srcObject?.getAudioTracks().length > 0;
			if (isAudible) ofVideo ??= tap(new AudioContext().createMediaStreamSource(srcObject));
			return Math.max(0, ...(isAudible ? [ofVideo] : taps).map((analyser) => {
				const samples = new Float32Array(analyser.fftSize);
				analyser.getFloatTimeDomainData(samples);
				return Math.max(...samples);
			}));
		};`)
}

func (p *tab) waitSound()   { p.t.Helper(); p.waitFor("loudness() > 0.05") }
func (p *tab) waitSilence() { p.t.Helper(); p.waitFor("loudness() === 0") }
