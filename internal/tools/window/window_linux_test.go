package window

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// lamp is red while w is held and blue otherwise, and its sound is a constant level.
type lamp struct {
	pointer bool
	mu      sync.Mutex
	heard   []string
}

const width, height, level = 64, 48, 0.375

func (l *lamp) Describe(context.Context) (model.Info, error) {
	return model.Info{
		Name: "lamp", Width: width, Height: height, Rate: timeline.FPS(20), Frames: 1, Audio: model.Audio{Rate: 8000, Channels: 1},
		Input: input.Spec{
			Keys:  []input.Key{{Name: "w"}, {Name: "shift"}, {Name: "1"}, {Name: "mouse_left"}, {Name: "pad_a"}, {Name: "pad_rt"}},
			Mouse: true, Pointer: l.pointer, Gamepad: true, LivePrompt: true, Controls: []input.Control{{Name: "wind", Kind: input.IntegerControl}},
			Events: []input.TextEvent{{ID: "rain", Label: "Rain", Prompt: "Rain."}},
		},
	}, nil
}

func (l *lamp) Load(context.Context) error                                { return nil }
func (l *lamp) Close() error                                              { return nil }
func (l *lamp) Start(context.Context, model.Start) (model.Rollout, error) { return l, nil }
func (l *lamp) Next() (int, bool)                                         { return 1, true }

func (l *lamp) Step(_ context.Context, step *model.Step) (model.Chunk, error) {
	colour := []byte{0, 0, 255}
	if slices.Contains(step.Input.Keys, "w") {
		colour = []byte{255, 0, 0}
	}
	picture := tensor.Tensor{DType: tensor.Uint8, Shape: []int{1, height, width, 3}, Data: bytes.Repeat(colour, width*height)}
	return model.Chunk{Tensor: picture, Audio: slices.Repeat([]float32{level}, 400)}, nil
}

func (l *lamp) observe(note *session.Note) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := note.Event; note.Kind == session.Accepted {
		l.heard = append(l.heard, fmt.Sprintf("%s %s%s%s", e.Kind, e.Key, e.Text, map[input.Kind]string{
			input.Look: fmt.Sprint(e.DX > 0), input.Wheel: fmt.Sprint(e.DY), input.Point: fmt.Sprintf("%.1f %.1f", e.X, e.Y),
			input.Set: fmt.Sprintf("%s %#v", e.Name, e.Value), input.Pad: fmt.Sprint(e.Gamepad),
		}[e.Kind]))
	} else if note.Kind == session.Displayed && note.Display.Latency > 0 || note.Kind == session.Reset {
		l.heard = append(l.heard, string(note.Kind)+" in the "+note.Label)
	} else if note.Kind == session.Closed {
		l.heard = append(l.heard, note.Text)
	}
}

func (l *lamp) await(t *testing.T, all ...string) {
	t.Helper()
	eventually(t, func() string {
		l.mu.Lock()
		defer l.mu.Unlock()
		if i := slices.IndexFunc(all, func(want string) bool { return !slices.Contains(l.heard, want) }); i >= 0 {
			return fmt.Sprintf("no %q among %.40q", all[i], slices.Compact(slices.Sorted(slices.Values(l.heard))))
		}
		return ""
	})
}

func eventually(t *testing.T, complaint func() string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); complaint() != ""; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal(complaint())
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// desktop is a virtual X screen, whose pixels and sound are files in a folder.
type desktop struct {
	t      *testing.T
	folder string
}

func newDesktop(t *testing.T) desktop {
	d := desktop{t, t.TempDir()}
	needs.Program(t, "xdotool")
	server := exec.Command(needs.Program(t, "Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "320x240x24", "-fbdir", d.folder)
	out, err := server.StdoutPipe()
	must(t, err)
	must(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Signal(os.Interrupt), server.Wait() })
	number, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	testdata, err := filepath.Abs("testdata")
	must(t, err)
	for name, value := range map[string]string{
		"DISPLAY": ":" + strings.TrimSpace(number), "SDL_VIDEODRIVER": "x11", "SDL_AUDIODRIVER": "disk", "PYTHONPATH": testdata,
		"SDL_DISKAUDIOFILE": filepath.Join(d.folder, "sound"), "SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS": "1",
	} {
		t.Setenv(name, value)
	}
	return d
}

func (d desktop) do(commands string) {
	d.t.Helper()
	if output, err := exec.CommandContext(d.t.Context(), "xdotool", strings.Fields(commands)...).CombinedOutput(); err != nil {
		d.t.Fatalf("xdotool %s: %v\n%s", commands, err, output)
	}
}

// awaitColour waits until a channel of the screen's middle pixel, blue being 0, is bright.
func (d desktop) awaitColour(channel int) {
	d.t.Helper()
	eventually(d.t, func() string {
		screen, err := os.ReadFile(filepath.Join(d.folder, "Xvfb_screen0"))
		must(d.t, err)
		if pixel := screen[len(screen)-(120*320+160)*4:][:3]; pixel[channel] < 250 {
			return fmt.Sprintf("the screen is %v", pixel)
		}
		return ""
	})
}

func (d desktop) play(l *lamp, typed string) *Window {
	t := d.t
	screen, err := Open(needs.Python(t, "pygame"), t.Output())
	must(t, err)
	manager, err := session.NewManager(session.Options{Config: session.DefaultConfig(), Model: l, Observers: []session.Observer{l.observe}})
	must(t, err)
	var running sync.WaitGroup
	running.Go(func() { _ = manager.Run(t.Context()) })
	must(t, manager.WaitReady(t.Context()))
	running.Go(func() {
		if err := screen.Play(t.Context(), manager, session.Request{}, Terminal{strings.NewReader(typed), io.Discard}); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() {
		running.Wait()
		must(t, screen.Close())
	})
	d.awaitColour(0)
	d.do("mousemove 160 120 search --class worldtick windowfocus --sync")
	return screen
}

func TestEveryDeviceReachesTheModelAndItsFramesAndSoundComeBack(t *testing.T) {
	d, l := newDesktop(t), new(lamp)
	d.play(l, "prompt a red boat\nset wind 3\n")
	d.do("keydown Up")
	d.awaitColour(2)
	d.do("keyup Up key shift+1 key F1 click 1 sleep 0.2 mousemove_relative 10 0 click 5 key F9")
	d.awaitColour(0)
	l.await(t, "displayed in the window", "keydown shift", "keydown 1", "keyup 1", "text rain", "keydown mouse_left", "look true", "wheel 1", "reset in the window",
		"prompt a red boat", "set wind 3", "keydown pad_a", "keyup pad_a", "keydown pad_rt", "gamepad {-0.5 0 0 0 0 1 true}")
	samples, err := binary.Append(nil, binary.NativeEndian, slices.Repeat([]float32{level}, 400))
	must(t, err)
	eventually(t, func() string {
		if sound, _ := os.ReadFile(filepath.Join(d.folder, "sound")); !bytes.Contains(sound, samples) {
			return "the sound device did not get a frame's samples"
		}
		return ""
	})
}

func TestThePointerGoesByThePicture(t *testing.T) {
	d, l := newDesktop(t), &lamp{pointer: true}
	d.play(l, "")
	d.do("search --class worldtick windowmove 0 0 windowsize --sync 320 120 sleep 0.3 mousemove 112 96 click 1")
	l.await(t, "point 0.2 0.8", "keydown mouse_left")
}

func TestClosingTheWindowEndsTheSession(t *testing.T) {
	d, l := newDesktop(t), new(lamp)
	// SDL takes SIGTERM as it does the close button.
	must(t, d.play(l, "").process.Process.Signal(syscall.SIGTERM))
	l.await(t, "disconnected")
}

func TestAMissingPygameIsNamed(t *testing.T) {
	python, folder := needs.Python(t), t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "pygame.py"), []byte("raise ImportError"), 0o600))
	t.Setenv("PYTHONPATH", folder)
	var log strings.Builder
	screen, err := Open(python, &log)
	must(t, err)
	if screen.Close() == nil || !strings.Contains(log.String(), "pip install pygame-ce") {
		t.Errorf("the window said %q", &log)
	}
}
