// Package launch puts crowds on the real binary, under a cap on its memory.
package launch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pion/webrtc/v4" //nolint:depguard // It makes a client's offer.
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/worldtick/worldtick/internal/testkit/live"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

const mb = 1 << 20

// limits are the settings on which the server's memory depends.
type limits struct{ sessions, waiting, spectators, connections, routeCalls, offerBytes, uploadBytes int }

// bound is the formula of docs/guides/operations.md, for the frames of testdata/model.py.
func (l limits) bound() int {
	const pixels, chunkFrames = 160 * 96, 4
	viewers := l.sessions * (1 + l.spectators)
	return 150*mb +
		l.connections*(mb/2+4*l.offerBytes) +
		(viewers+2*l.waiting)*(4*mb+4*l.offerBytes) +
		l.sessions*(4*l.uploadBytes+pixels*(40+32*chunkFrames)) +
		viewers*16*pixels +
		l.routeCalls*6*l.uploadBytes
}

type site struct {
	*live.Server
	limits
	t      *testing.T
	script string
}

func open(t *testing.T, l limits, flags ...string) *site {
	if testing.Short() {
		t.Skip("the race detector does not see another binary")
	}
	source, err := os.ReadFile("testdata/model.py")
	script := filepath.Join(t.TempDir(), "model.py")
	if err := errors.Join(err, os.WriteFile(script, source, 0o600)); err != nil {
		t.Fatal(err)
	}
	settings := strings.Fields(fmt.Sprintf(
		"--max-sessions %d --max-waiting %d --max-spectators %d --max-connections %d --max-route-calls %d --max-offer-bytes %d --max-upload-bytes %d "+
			"--trusted-proxies 127.0.0.1 --connect-timeout 3s --silence-timeout 10m --header-timeout 1m --drain-timeout 0s --pprof --log-level error",
		l.sessions, l.waiting, l.spectators, l.connections, l.routeCalls, l.offerBytes, l.uploadBytes))
	args := slices.Concat(settings, flags, []string{"--", needs.Python(t, "numpy"), script})
	server, err := live.Serve(context.WithoutCancel(t.Context()), filepath.Join(needs.Programs(t), "worldtick"), args...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if log := server.Stop(); t.Failed() {
			t.Logf("the server's log:\n%.6000s", log)
		}
	})
	// The limit counts address space, of which each thread's stack takes 8 MB that it never touches.
	const stacks = 32 * 8 * mb
	if err := unix.Prlimit(server.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: uint64(l.bound() + stacks), Max: unix.RLIM_INFINITY}, nil); err != nil {
		t.Fatal(err)
	}
	return &site{server, l, t, script}
}

// peak returns the most memory that the server has had, and checks it against the bound.
func (s *site) peak() int {
	process, _ := procfs.NewProc(s.PID())
	status, err := process.NewStatus()
	s.t.Logf("peak %d MB, bound %d MB", status.VmHWM/mb, s.bound()/mb)
	if err != nil || status.VmHWM == 0 || int(status.VmHWM) > s.bound() {
		s.t.Errorf("the peak is not within the bound: %v", err)
	}
	return int(status.VmHWM)
}

var oneShot = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// ask makes a request from a visitor's address, and returns the status, or 0 if there was no answer.
func (s *site) ask(ctx context.Context, from, method, path, contentType string, body []byte) (int, string) {
	request, _ := http.NewRequestWithContext(ctx, method, "http://"+s.URL.Host+path, bytes.NewReader(body))
	request.Header = http.Header{"X-Forwarded-For": {from}, "Content-Type": {contentType}}
	answer, err := oneShot.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer answer.Body.Close()
	text, _ := io.ReadAll(answer.Body)
	return answer.StatusCode, string(text)
}

func (s *site) metric(name string) int {
	_, text := s.ask(s.t.Context(), "", http.MethodGet, "/metrics", "", nil)
	found := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(text)
	if found == nil {
		s.t.Fatalf("there is no %s in %.200s", name, text)
	}
	value, _ := strconv.ParseFloat(found[1], 64)
	return int(value)
}

// offer posts a WebRTC offer of the largest size, with a file, and never connects.
func (s *site) offer(ctx context.Context, from string, file []byte) int {
	peer, _ := webrtc.NewPeerConnection(webrtc.Configuration{})
	defer peer.Close()
	_, _ = peer.AddTransceiverFromKind(webrtc.RTPCodecTypeVideo, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionRecvonly})
	_, _ = peer.CreateDataChannel("controls", nil)
	description, _ := peer.CreateOffer(nil)
	text, _ := json.Marshal(description)
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_ = form.WriteField("offer", string(text)+strings.Repeat(" ", s.offerBytes-len(text)))
	part, _ := form.CreateFormFile("image", "image")
	_, _ = part.Write(file)
	_ = form.Close()
	status, _ := s.ask(ctx, from, http.MethodPost, "/api/webrtc/offer", form.FormDataContentType(), body.Bytes())
	return status
}

// stall sends most of a request of the largest size, and then nothing until ctx ends.
func (s *site) stall(ctx context.Context, from string) {
	conn, err := net.Dial("tcp", s.URL.Host)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	fmt.Fprintf(conn, "POST /api/webrtc/offer HTTP/1.1\r\nHost: localhost\r\nX-Forwarded-For: %s\r\nPadding: %s\r\nContent-Length: %d\r\n\r\n%s",
		from, strings.Repeat("x", 60<<10), s.offerBytes, strings.Repeat(" ", s.offerBytes-1))
}

func address(number int) string { return fmt.Sprintf("198.18.%d.%d", number/256, number%256) }

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}
