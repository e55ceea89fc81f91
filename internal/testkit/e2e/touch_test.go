package e2e

import (
	"math"
	"testing"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/models/flyover"
)

func TestAPhoneSteersFlyover(t *testing.T) {
	t.Parallel()
	options := flyover.DefaultOptions()
	options.Size = media.Size{Width: 624, Height: 360}
	w := &witness{inner: flyover.New(options)}
	page := w.playing(t, phoneUpright)
	camera := func() (pose input.Pose) {
		w.await(t, "a pose", func() bool {
			if len(w.latest.Poses) > 0 {
				pose = w.latest.Poses[0]
			}
			return len(w.latest.Poses) > 0
		})
		return pose
	}
	const forwardX, x, forwardZ, z = 2, 3, 10, 11
	steer := func(layout string) {
		t.Helper()
		from := camera()
		stick, picture := page.within("#stick", 0.5, 0.5), page.within("video", 0.5, 0.4)
		page.touch("touchStart", stick)
		stick = stick.plus(0, -40)
		page.touch("touchMove", stick)
		w.awaitKeys(t, "w")
		// A second finger drags while the first holds the stick.
		page.touch("touchStart", stick, picture)
		page.touch("touchMove", stick, picture.plus(30, 0))
		page.touch("touchMove", stick, picture.plus(60, 0))
		eventually(t, "the camera to move forward and turn right "+layout, func() bool {
			now := camera()
			turned := now[forwardX]*from[forwardZ] - now[forwardZ]*from[forwardX]
			return turned > 0.25 && math.Hypot(now[x]-from[x], now[z]-from[z]) > 0
		})
		page.screenshot(layout)
		page.touch("touchEnd")
		w.awaitKeys(t)
		page.expect("document.pointerLockElement === null && document.documentElement.scrollWidth <= innerWidth")
	}
	holdKey := func(selector, key string) {
		t.Helper()
		page.touch("touchStart", page.within(selector, 0.5, 0.5))
		w.awaitKeys(t, key)
		page.touch("touchEnd")
		w.awaitKeys(t)
	}

	page.tap("video")
	holdKey(`#keys [data-key="s"]`, "s")
	steer("upright")

	page.do(phoneSideways)
	page.waitFor("stage.clientHeight === 360 && scrollY === 0")
	steer("sideways")
	holdKey(`#touch [data-key="e"]`, "e")

	page.tap("#stage-fullscreen")
	page.waitText("#stage-fullscreen", "Exit")
	page.expect("document.fullscreenElement === stage")
	steer("in full screen")
	holdKey(`#touch [data-key="q"]`, "q")
}

func TestTheTouchStickIsAGamepadsAndATapPoints(t *testing.T) {
	t.Parallel()
	w := newWitness("mouse_left")
	w.info.Input.Gamepad, w.info.Input.Pointer = true, true
	page := w.playing(t, phoneUpright)
	page.touch("touchStart", page.within("#stick", 0.95, 0.5))
	w.await(t, "the left stick to go right", func() bool { return w.latest.Window.Frames > 0 && w.latest.Axes(1)[0] == [6]float64{1} })
	page.touch("touchEnd")
	page.touch("touchStart", page.within("video", 0.8, 0.2))
	w.awaitKeys(t, "mouse_left")
	page.touch("touchEnd")
	w.awaitKeys(t)
	w.change(func() {
		at := w.latest.Pointer(1)[0]
		if math.Hypot(at[0]-0.8, at[1]-0.2) > 0.01 || len(w.seen(input.KeyDown)) != 1 || w.latest.Axes(1)[0] != [6]float64{} {
			t.Errorf("the model got %+v", w.events)
		}
	})
}
