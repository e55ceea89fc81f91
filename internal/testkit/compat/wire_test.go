package compat

import (
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/internal/testkit/live"
)

var quickPattern = strings.Fields(`--model pattern --model-opt size=160x96 --model-opt step_time=10ms
	--model-opt first_frames=3 --model-opt frames=3 --model-opt events=[storm]`)

// goodMessages has each form of each message that a client could send.
var goodMessages = []string{
	`{"type":"action","action":{"event":"step"}}`,
	`{"type":"action","action":{"event":"keydown","key":"ArrowUp"},"seq":1}`,
	`{"type":"action","event":"keyup","key":"w"}`,
	`{"type":"action","event":"keydown","key":"not a key of the model"}`,
	`{"type":"event","event_id":"storm"}`,
	`{"type":"event","id":"storm","state":"hold"}`,
	`{"type":"event","state":"clear"}`,
	`{"type":"look","dx":3,"dy":-1.5}`,
	`{"type":"gamepad","left_x":0.5,"left_y":-1,"right_x":0,"right_y":0,"left_trigger":0,"right_trigger":1,"stop":true}`,
	`{"type":"heartbeat","keys":["d"]}`,
}

// playEverything sends every kind of message, and returns once the session has closed.
func playEverything(t *testing.T, player *live.Player) {
	t.Helper()
	for _, message := range goodMessages {
		check(t, player.Send(message))
	}
	rtp := awaitMessage(t, player, "reflects")["rtp_timestamp"]
	awaitFrames(t, player, 8)
	check(t, player.Send(fmt.Sprintf(`{"type":"displayed","seq":1,"rtp_timestamp":%.0f,"latency_ms":150,"decode_ms":2}`, rtp)))
	check(t, player.Send(`{"type":"no such type"}`))
	check(t, player.Send(`{"type":"reset"}`))
	awaitMessage(t, player, "reset_ack")
	check(t, player.Send(`{"type":"disconnect"}`))
	awaitMessage(t, player, "closed")
}

func TestMessages(t *testing.T) {
	t.Parallel()
	stillTrue(t, 45, func(p programs, found facts) {
		server := p.serve(t, append(quickPattern, "--max-waiting", "1", "--resume-grace", "5s", "--drain-timeout", "200ms")...)
		first, second := connect(t, server), connect(t, server)
		awaitMessage(t, second, "waiting")
		playEverything(t, first)
		awaitMessage(t, second, "admitted")
		server.Stop()
		awaitMessage(t, second, "closed")

		found.addJSON("the answer", first.Answer.Body)
		errors := 0
		for _, message := range append(first.Messages(), second.Messages()...) {
			for key, value := range message {
				// Whether an event is active when a chunk ends depends on timing.
				if found.add("%s has %s", message["type"], key); key != "active_event_id" {
					found.addShape(fmt.Sprint(message["type"], ".", key), value)
				}
			}
			switch message["type"] {
			case "error":
				errors++
			case "closed":
				found.add("a session closes with %s", message["reason"])
			}
		}
		found.add("%d of the messages got an error", errors)
	})
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	spectator, err := live.SpectatorOffer()
	check(t, err)
	stillTrue(t, 60, func(p programs, found facts) {
		server := p.serve(t, append(quickPattern, "--pprof")...)
		ask := func(name string, request live.Request) live.Reply {
			reply, err := server.Do(t.Context(), request)
			check(t, err)
			kind, _, _ := mime.ParseMediaType(reply.Header.Get("Content-Type"))
			var refusal struct{ Code string }
			_ = json.Unmarshal(reply.Body, &refusal)
			found.add("%s answers %d %s %s", name, reply.Status, kind, refusal.Code)
			found.addJSON(name, reply.Body)
			return reply
		}
		for _, path := range strings.Fields(`/ /request_session /?watch /static/icon.svg /static/absent /model-static/absent
			/api/ui/config /api/session/absent /login /healthz /readyz /metrics /debug/pprof/`) {
			ask("GET "+path, live.Request{Method: http.MethodGet, Path: path})
		}
		post := func(path, kind, body string) live.Request {
			return live.Request{Method: http.MethodPost, Path: path, ContentType: kind, Body: body}
		}
		ask("a malformed offer", post("/api/webrtc/offer", "", `{"type":"offer"}`))
		ask("a large offer", post("/api/webrtc/offer", "", `{"sdp":"`+strings.Repeat("a", 300_000)+`"}`))
		ask("WHEP with nobody to watch", post("/whep", "application/sdp", spectator))

		var answer struct {
			ID string `json:"session_id"`
		}
		check(t, json.Unmarshal(connect(t, server).Answer.Body, &answer))
		ask("/readyz when full", live.Request{Method: http.MethodGet, Path: "/readyz"})
		ask("WHEP as JSON", post("/whep", "", spectator))
		ask("WHEP", post("/whep", "application/sdp", spectator))
		seat := ask("WHEP by id", post("/whep/"+answer.ID, "application/sdp", spectator))
		location, err := server.URL.JoinPath("whep", answer.ID).Parse(seat.Header.Get("Location"))
		check(t, err)
		ask("WHEP's DELETE", live.Request{Method: http.MethodDelete, Path: location.Path})
	})
}

var (
	metricType  = regexp.MustCompile(`(?m)^# TYPE (worldtick_\w+ \w+)`)
	metricLabel = regexp.MustCompile(`(?m)^(worldtick_\w+_total\{.*\}) [1-9]`)
)

func TestMetrics(t *testing.T) {
	t.Parallel()
	stillTrue(t, 22, func(p programs, found facts) {
		server := p.serve(t, quickPattern...)
		playEverything(t, connect(t, server))
		var page string
		eventually(t, "the session to be counted", func() bool {
			reply, err := server.Do(t.Context(), live.Request{Method: http.MethodGet, Path: "/metrics"})
			check(t, err)
			page = string(reply.Body)
			return strings.Contains(page, `"disconnected"} 1`)
		})
		for _, pattern := range []*regexp.Regexp{metricType, metricLabel} {
			for _, match := range pattern.FindAllStringSubmatch(page, -1) {
				found.add("/metrics has %s", match[1])
			}
		}
	})
}
