package e2e

import (
	"maps"
	"math"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// playing serves a witness and opens its page.
func (w *witness) playing(t *testing.T, prepare ...chromedp.Action[chromedp.Void]) *tab {
	t.Helper()
	page := startChromium(t).open(w.embed(t), prepare...)
	page.waitState("playing")
	return page
}

func TestDeclaredKeysArriveWhateverTheModifiers(t *testing.T) {
	t.Parallel()
	w := newWitness("w", "a", "s", "1", "shift", "control", "arrowleft", ",", "space", "tab")
	page := w.playing(t)
	type press struct{ key, code string }
	for _, chord := range []struct {
		modifiers int
		presses   []press
		want      string
	}{
		{withShift, []press{{"Shift", "ShiftRight"}, {"!", "Digit1"}, {"<", "Comma"}}, ", 1 shift"},
		{withControl, []press{{"Control", "ControlLeft"}, {"a", "KeyA"}}, "a control"},
		// An arrow means its letter only where it is not declared.
		{0, []press{{"ArrowLeft", "ArrowLeft"}, {"ArrowUp", "ArrowUp"}}, "arrowleft w"},
		{0, []press{{"Tab", "Tab"}, {" ", "Space"}, {"x", "KeyX"}}, "space tab"},
	} {
		for _, press := range chord.presses {
			page.key("keyDown", press.key, press.code, chord.modifiers)
		}
		w.awaitKeys(t, strings.Fields(chord.want)...)
		for _, press := range chord.presses {
			page.key("keyUp", press.key, press.code, 0)
		}
		w.awaitKeys(t)
	}
}

func TestKeysGoByPositionAndShowThePlayersLabels(t *testing.T) {
	t.Parallel()
	w := newWitness("w", "a", "s", "d", "q", "z")
	// The browser knows part of this French keyboard, and the page learns the rest from presses.
	page := w.playing(t, before(`navigator.keyboard.getLayoutMap = async () => new Map([["KeyA", "q"], ["KeyQ", "a"]])`))
	page.waitText(`[data-key="a"]`, "Q")
	page.key("keyDown", "z", "KeyW", 0)
	w.awaitKeys(t, "w")
	page.waitText(`[data-key="w"]`, "Z")
	page.key("keyDown", "q", "KeyA", 0)
	w.awaitKeys(t, "a", "w")
}

func TestTheMouseLooksClicksAndScrolls(t *testing.T) {
	t.Parallel()
	w := newWitness("mouse_left", "mouse_right")
	w.info.Input.Mouse = true
	page := w.playing(t)
	at := page.within("video", 0.5, 0.5)
	page.mouse("mouseMoved", "none", at)
	page.clickAt(at)
	page.waitFor("document.pointerLockElement === video")
	page.run(`window.moved = {X: 0, Y: 0}; video.addEventListener("pointermove", (e) => { moved.X += e.movementX; moved.Y += e.movementY; })`)
	for range 20 {
		at = at.plus(7, -2)
		page.mouse("mouseMoved", "none", at)
	}
	page.mouse("mousePressed", "left", at)
	page.mouse("mousePressed", "right", at)
	w.awaitKeys(t, "mouse_left", "mouse_right")
	page.mouse("mouseReleased", "left", at)
	w.awaitKeys(t, "mouse_right")
	page.call("Input.dispatchMouseEvent", message{"type": "mouseWheel", "x": at.X, "y": at.Y, "deltaX": 0, "deltaY": 200})
	w.await(t, "two notches of the wheel", func() bool { return w.moved(input.Wheel).Y == 2 })
	want := evaluate[point](page, "moved")
	w.await(t, "every pixel of the motion", func() bool { return want.X > 100 && w.moved(input.Look) == want })
	page.expect("scrollY === 0")
}

func TestThePointerCountsAcrossThePictureAndTakesNoLock(t *testing.T) {
	t.Parallel()
	w := newWitness("mouse_left")
	w.info.Input.Pointer = true
	// So low a window leaves bars beside the picture.
	page := w.playing(t, chromedp.EmulateViewport(880, 500))
	page.expect(`getComputedStyle(video).imageRendering === "pixelated" && video.clientWidth > video.clientHeight * 2`)
	height := evaluate[float64](page, "video.clientHeight")
	page.clickAt(page.within("video", 0.5, 0.75).plus(-height*64/36/4, 0))
	w.await(t, "a click", func() bool { return len(w.seen(input.KeyUp)) == 1 })
	w.change(func() {
		if at := w.events[0]; at.Kind != input.Point || math.Hypot(at.X-0.25, at.Y-0.75) > 0.01 {
			t.Errorf("the model got %+v, want a point at 0.25, 0.75 ahead of the click", w.events)
		}
	})
	page.expect("document.pointerLockElement === null")
}

func TestAGamepadsButtonsAndAxes(t *testing.T) {
	t.Parallel()
	w := newWitness("pad_a", "pad_rt", "pad_left")
	w.info.Input.Gamepad = true
	page := w.playing(t)
	awaitAxes := func(want [6]float64) {
		t.Helper()
		w.await(t, "the axes", func() bool { return w.latest.Window.Frames > 0 && w.latest.Axes(1)[0] == want })
	}
	page.run(`window.pad = {mapping: "standard", axes: [0.5, -1, 0.02, 1], buttons: {7: {value: 1, pressed: true}, 14: {pressed: true}}};
		navigator.getGamepads = () => [pad]`)
	w.awaitKeys(t, "pad_left", "pad_rt")
	awaitAxes([6]float64{0.5, -1, 0, 1, 0, 1})

	// With no mapping, triggers rest at -1 on whichever axes the driver chose.
	page.run(`pad = {mapping: "", axes: [0, -1, -1, -1], buttons: {0: {pressed: true}}}`)
	w.awaitKeys(t)
	awaitAxes([6]float64{})
	page.run(`pad.axes[0] = 1`)
	awaitAxes([6]float64{1})
}

func TestWidgetsSetControlsAndTypingPressesNoKey(t *testing.T) {
	t.Parallel()
	w := newWitness("w", "a", "s", "d", "space", "enter", "arrowright")
	w.info.Input.LivePrompt, w.info.Input.BasePrompt = true, "a calm sea"
	w.info.Input.Controls = []input.Control{
		{Name: "guidance", Label: "<b>Guidance</b>", Kind: input.NumberControl, Default: 2.5, Min: 1, Max: 10, Step: 0.5},
		{Name: "count", Kind: input.IntegerControl},
		{Name: "style", Kind: input.ChoiceControl, Choices: []string{"plain", "watercolour"}},
		{Name: "rain", Kind: input.SwitchControl},
		{Name: "sign", Kind: input.TextControl},
	}
	page := w.playing(t)
	page.waitText("#settings", "<b>Guidance</b>")
	typeInto := func(selector, text string) { page.do(chromedp.SendKeys(chromedp.CSS(selector), text)) }
	page.run(`document.querySelector("[name=guidance]").focus()`)
	page.call("Input.dispatchKeyEvent", message{"type": "keyDown", "key": "ArrowRight", "code": "ArrowRight", "windowsVirtualKeyCode": 39})
	typeInto("[name=style]", "w")
	typeInto("[name=sign]", "was sad\r")
	page.run(`document.querySelector("[name=count]").value = ""`)
	typeInto("[name=count]", "9007199254740993\r")
	page.expect(`document.querySelector("[name=count]").validationMessage.includes("9007199254740991")`)
	page.run(`document.querySelector("[name=count]").value = ""`)
	typeInto("[name=count]", "12\r")
	typeInto("#prompt-box", "a wild storm\r")
	page.click("[name=rain]")
	want := map[string]any{"guidance": 3.0, "count": int64(12), "style": "watercolour", "rain": true, "sign": "was sad"}
	w.await(t, "every value", func() bool { return maps.Equal(w.latest.Controls, want) && w.latest.Prompt == "a wild storm" })
	page.waitText("#prompt", "a wild storm")
	page.screenshot("set")

	// The click has handed the keys back.
	page.keyDown("d")
	w.awaitKeys(t, "d")
	w.change(func() {
		if pressed := w.seen(input.KeyDown); len(pressed) != 1 {
			t.Errorf("typing pressed keys: %+v", pressed)
		}
	})
	page.run(`document.querySelector("worldtick-player").client.set("guidance", 7)`)
	page.waitFor(`document.querySelector("[name=guidance]").value === "7"`)
}

func TestSoundMuteAndSaveClip(t *testing.T) {
	t.Parallel()
	ffmpeg := needs.Program(t, "ffmpeg")
	for transport, query := range map[string]string{"webrtc": onlyWebRTC, "websocket": onlyWebSocket} {
		t.Run(transport, func(t *testing.T) {
			w := newWitness("w")
			w.info.Audio = model.Audio{Rate: 16000, Channels: 1}
			page := startChromium(t).open(w.embed(t) + query)
			page.waitState("playing")
			page.listen()
			page.expect(`loudness() === 0 && mute.innerText === "Unmute"`)
			page.keyDown("w")
			page.waitSound()
			page.click("#mute")
			page.waitSilence()
			page.keyDown("s")
			page.expect(`mute.innerText === "Unmute"`)

			folder := t.TempDir()
			_, err := chromedp.CallBrowser(page.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
				Behavior: "allow", DownloadPath: folder, BrowserContextID: chromedp.FromContext(page.ctx).BrowserContextID,
			})
			if err != nil {
				t.Fatal(err)
			}
			page.click("#clip")
			page.waitText("#clip", "1 s")
			page.click("#clip")
			var clips []string
			eventually(t, "the clip", func() bool {
				clips, _ = filepath.Glob(filepath.Join(folder, "*.mp4"))
				return len(clips) == 1
			})
			// The clip has the sound that the player had muted.
			report, err := exec.Command(ffmpeg, "-i", clips[0], "-af", "silencedetect=d=0.7", "-f", "null", "-").CombinedOutput()
			if text := string(report); err != nil || !strings.Contains(text, "64x36") || !strings.Contains(text, "Audio:") || strings.Contains(text, "silence_start") {
				t.Errorf("%v\n%s", err, report)
			}
		})
	}
}
