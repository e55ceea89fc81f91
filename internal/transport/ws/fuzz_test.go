package ws

import (
	"encoding/json"
	"testing"
)

func FuzzClientText(f *testing.F) {
	f.Add([]byte(`{"type":"hello","watch":"1-a","files":[{"input":"image","size":12}]}`))
	f.Add([]byte(`{"type":"ack","seq":7}`))
	f.Add([]byte(`{"type":"event","id":"ack"}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		hello, total := Hello{JSON: text}, 0
		if hello.parse() == nil {
			for _, file := range hello.Files {
				if total += file.Size; total < 0 {
					t.Errorf("the files of %q add up to %d bytes", text, total)
				}
			}
		}
		var message struct{ Type string }
		if _, taken := parseFeedback(text); taken && (json.Unmarshal(text, &message) != nil || message.Type != "ack" && message.Type != "keyframe") {
			t.Errorf("%q was kept from the session", text)
		}
	})
}
