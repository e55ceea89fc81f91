package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// replyTo sends a text, and returns the next message of a kind.
func (c *client) replyTo(t *testing.T, text, kind string) message {
	t.Helper()
	before := len(c.messages(kind))
	if err := c.channel.SendText(text); err != nil {
		t.Fatal(err)
	}
	eventually(t, fmt.Sprintf("%s in reply to %.60q", kind, text), func() bool { return len(c.messages(kind)) > before })
	return c.messages(kind)[before]
}

func TestABadMessageGetsOneErrorAndPlayGoesOn(t *testing.T) {
	t.Parallel()
	player, _ := play(t, servePattern(t).url)
	bad := map[string]string{
		"w":                "JSON",
		`{"type":"dance"}`: "dance",
		`{"type":"action","event":"press","key":"w"}`:                      "press",
		`{"type":"event","event_id":"flood"}`:                              "flood",
		`{"type":"event","id":"storm","state":"maybe"}`:                    "maybe",
		`{"type":"heartbeat","pad":"` + strings.Repeat("x", 64<<10) + `"}`: "max_message_bytes",
	}
	for text, want := range bad {
		if got := player.replyTo(t, text, "error")["message"].(string); !strings.Contains(got, want) {
			t.Errorf("%.60q got %q, want %q", text, got, want)
		}
	}
	if ack := player.replyTo(t, `{"type":"event","id":"storm"}`, "event_ack"); ack["active_event_id"] != "storm" {
		t.Errorf("a text event got %v", ack)
	}
	if ack := player.replyTo(t, `{"type":"event","state":"off"}`, "event_ack"); ack["active_event_id"] != nil {
		t.Errorf("clearing it got %v", ack)
	}
	player.waitFrames(t, 4)
	if errors := player.messages("error"); len(errors) != len(bad) {
		t.Errorf("%d bad messages got %v", len(bad), errors)
	}
}

func TestAFloodOfMessagesIsRefusedByName(t *testing.T) {
	t.Parallel()
	player, _ := play(t, servePattern(t, "--max-messages-per-second", "5").url)
	eventually(t, "an error that names the limit", func() bool {
		for range 20 {
			player.send(message{"type": "heartbeat"})
		}
		return slices.ContainsFunc(player.messages("error"), func(m message) bool {
			return strings.Contains(m["message"].(string), "max_messages_per_second")
		})
	})
	player.waitFrames(t, 4)
}

func TestALimitEndsTheSessionAndFreesItsPlace(t *testing.T) {
	t.Parallel()
	for flag, reason := range map[string]string{"--idle-limit": "idle", "--silence-timeout": "timeout"} {
		s := servePattern(t, flag, "1s")
		player := newClient(t)
		player.accept(t, player.offer(t, s.url+offerPath, "").SDP)
		s.waitMetric(fmt.Sprintf("worldtick_sessions_closed_total{reason=%q}", reason), 1)
		s.waitMetric(active, 0)
	}
}
