package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/websocket"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// firefox is one tab of a headless Firefox, driven through WebDriver BiDi.
type firefox struct {
	t      *testing.T
	socket *websocket.Conn
	calls  int
	tab    string
}

func (m *machine) firefox(url string) *firefox {
	t := m.t
	t.Helper()
	const remote = "127.0.0.1:9222"
	profile := t.TempDir()
	command := m.command("env", "HOME="+profile, "MOZ_GMP_PATH="+h264Plugin(t), needs.Program(t, "firefox-esr"), "--headless", "--no-remote", "--profile", profile,
		"--remote-debugging-port", "9222", "--remote-allow-origins", "http://"+remote)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	startProcess(t, command)
	t.Cleanup(func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) })

	f := &firefox{t: t}
	config, _ := websocket.NewConfig("ws://"+remote+"/session", "http://"+remote)
	eventually(t, "Firefox to take commands", func() bool {
		conn, err := m.dial(remote)
		if err == nil {
			t.Cleanup(func() { conn.Close() })
			f.socket, err = websocket.NewClient(config, conn)
		}
		return err == nil
	})
	f.call("session.new", message{"capabilities": message{}})
	f.tab = f.call("browsingContext.create", message{"type": "tab"})["context"].(string)
	f.open(url)
	return f
}

func (f *firefox) open(url string) {
	f.call("browsingContext.navigate", message{"context": f.tab, "url": url, "wait": "complete"})
}

// h264Plugin returns the folder of a plugin that has only a description.
// Firefox offers H.264 only with a plugin, which Debian leaves out, and then
// decodes with FFmpeg and never loads it.
func h264Plugin(t *testing.T) string {
	folder := filepath.Join(t.TempDir(), "gmp-placeholder", "1")
	const description = "Name: placeholder\nDescription: Lists H.264\nVersion: 1\nAPIs: encode-video[h264], decode-video[h264]\n"
	if err := errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, "placeholder.info"), []byte(description), 0o600)); err != nil {
		t.Fatal(err)
	}
	return folder
}

func (f *firefox) call(method string, params message) message {
	f.t.Helper()
	f.calls++
	_ = f.socket.SetDeadline(time.Now().Add(patience))
	var reply struct {
		ID             int
		Error, Message string
		Result         message
	}
	err := websocket.JSON.Send(f.socket, message{"id": f.calls, "method": method, "params": params})
	for err == nil && reply.ID != f.calls {
		err = websocket.JSON.Receive(f.socket, &reply)
	}
	if err != nil || reply.Error != "" {
		f.t.Fatalf("%s: %v %s %s", method, err, reply.Error, reply.Message)
	}
	return reply.Result
}

func (f *firefox) evaluate(script string) any {
	f.t.Helper()
	reply := f.call("script.evaluate", message{"expression": script, "target": message{"context": f.tab}, "awaitPromise": true})
	result, _ := reply["result"].(message)
	return result["value"]
}

func (f *firefox) waitFor(condition string) {
	f.t.Helper()
	for deadline := time.Now().Add(patience); f.evaluate("Boolean("+condition+")") != true; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("gave up waiting for %s\nthe page says:\n%s", condition, f.evaluate("document.body.innerText"))
		}
	}
}

func (f *firefox) playsPattern() {
	f.t.Helper()
	shows := func(channel int) { f.waitFor(fmt.Sprintf("%s[%d] > 170", pixel(0.5, 0.1), channel)) }
	key := func(event string) {
		f.call("input.performActions", message{"context": f.tab, "actions": json.RawMessage(
			`[{"type": "key", "id": "keyboard", "actions": [{"type": "` + event + `", "value": "w"}]}]`)})
	}
	f.waitFor(`document.body.dataset.state === "playing"`)
	shows(blue)
	key("keyDown")
	shows(red)
	key("keyUp")
	shows(blue)
}

func TestFirefoxOnTheSameMachine(t *testing.T) {
	t.Parallel()
	laptop, _ := twoMachines(t)
	laptop.serve()
	laptop.firefox("http://" + servedAt + onlyWebRTC).playsPattern()
}

// Firefox pairs no loopback address, so it falls back. The hint's way to WebRTC is tested too.
func TestFirefoxThroughAForwardedPort(t *testing.T) {
	t.Parallel()
	laptop, gpu := twoMachines(t)
	laptop.blockOutgoing("meta l4proto udp")
	gpu.serve("--max-sessions", "3")
	laptop.sshForward(gpu, "-g")
	browser := laptop.firefox(forwardedPage)
	browser.playsPattern()
	browser.waitFor(clientState + `.transport === "websocket" && ` + clientState + `.latencyMs > 0`)
	browser.open(forwardedPage + onlyWebRTC)
	browser.waitFor(`document.body.innerText.includes("ssh -g -L")`)
	browser.open("http://" + laptopIP + ":9000" + onlyWebRTC)
	browser.playsPattern()
}
