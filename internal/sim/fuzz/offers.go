package fuzz

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/internal/scenario"
)

func (s *swarm) rawOffer() scenario.Action {
	body, _ := json.Marshal(map[string]string{"type": "offer", "sdp": s.sdp(true)})
	return scenario.Action{Do: scenario.Offer, Body: string(body)}
}

func (s *swarm) rawWHEP() scenario.Action {
	return scenario.Action{Do: scenario.WHEP, Body: s.sdp(s.seldom())}
}

// sdpWriter writes the offer of some browser or library. One in three has a fault, or is at a limit.
type sdpWriter struct {
	*swarm
	fault string
	// payloads are the free payload types.
	payloads []int
}

func (s *swarm) sdp(hasChannel bool) string {
	w := &sdpWriter{swarm: s, payloads: []int{127, 96, 98, 100, 102, 104, 106, 108, 110, 112, 114, 116, 118, 120, 122, 124, 35, 37, 39, 41}}
	if s.evenly(0, 2) == 0 {
		w.fault = oneOf(s, "sections", "sections", "attributes", "attributes", "direction", "rejected", "codec", "channel", "lite", "ufrag", "fingerprint", "text")
	}
	kinds := oneOf(s, []string{"video"}, []string{"audio", "video"}, []string{"audio", "video"}, []string{"video", "audio"}, []string{"video", "video", "audio", "audio"})
	if hasChannel && w.fault != "channel" {
		kinds = slices.Insert(kinds, oneOf(s, len(kinds), len(kinds), 0), "application")
	}
	for most := s.evenly(8, 9); w.fault == "sections" && len(kinds) < most; {
		kinds = append(kinds, "audio")
	}
	lines := []string{"v=0", oneOf(s, "o=- 1 2 IN IP4 127.0.0.1", "o=mozilla...THIS_IS_SDPARTA-99.0 1 0 IN IP4 0.0.0.0"), "s=-", "t=0 0", "a=group:BUNDLE"}
	setup := oneOf(s, "actpass", "actpass", "active")
	for mid := range kinds {
		lines[4] += fmt.Sprint(" ", mid)
	}
	if w.fault == "lite" {
		lines = append(lines, "a=ice-lite")
	}
	for mid, kind := range kinds {
		section := w.section(kind)
		if mid > 0 && w.fault != "rejected" && s.seldom() { // as Firefox writes with the policy max-bundle
			section[0] = strings.Replace(section[0], " 9 ", " 0 ", 1)
			section = append(section, "a=bundle-only")
		}
		lines = slices.Concat(lines, section[:1], []string{
			"c=IN IP4 0.0.0.0", fmt.Sprint("a=mid:", mid), "a=setup:" + setup, "a=ice-ufrag:Kx9q", "a=ice-pwd:0123456789abcdefghijklmn",
			"a=fingerprint:sha-256 " + strings.Repeat("AB:", 31) + "AB",
		}, section[1:])
		if mid == 0 {
			lines = append(lines, w.candidates()...)
		}
	}
	return w.spoil(lines)
}

func (w *sdpWriter) spoil(lines []string) string {
	switch w.fault {
	case "attributes":
		others := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.HasPrefix(line, "a=") })
		lines = append(lines, slices.Repeat([]string{"a=x"}, w.evenly(1000, 1001)-len(others))...)
	case "ufrag", "fingerprint":
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, w.fault) })
	case "text":
		lines = lines[1:]
	}
	return strings.Join(lines, "\r\n") + oneOf(w.swarm, "\r\n", "\r\n", "")
}

func (w *sdpWriter) section(kind string) []string {
	if kind == "application" {
		return []string{"m=application 9 UDP/DTLS/SCTP webrtc-datachannel", "a=sctp-port:5000"}
	}
	formats, lines := w.audio()
	direction := oneOf(w.swarm, "recvonly", "recvonly", "sendrecv", "sendonly", "inactive")
	port := 9
	if kind == "video" {
		formats, lines = w.video()
		if direction = oneOf(w.swarm, "recvonly", "sendrecv"); w.fault == "direction" {
			direction = oneOf(w.swarm, "sendonly", "inactive")
		} else if w.fault == "rejected" {
			port = 0
		}
	}
	return append([]string{fmt.Sprintf("m=%s %d UDP/TLS/RTP/SAVPF %s", kind, port, strings.Join(formats, " ")), "a=rtcp-mux", "a=" + direction}, lines...)
}

func (w *sdpWriter) audio() (formats, lines []string) {
	names := map[string]string{"111": oneOf(w.swarm, "opus/48000/2", "OPUS/48000/2"), "0": "PCMU/8000", "9": "G722/8000"}
	formats = oneOf(w.swarm, []string{"111", "0"}, []string{"9", "0", "111"}, []string{"111"}, []string{"0", "9"})
	for _, format := range formats {
		lines = append(lines, "a=rtpmap:"+format+" "+names[format])
	}
	return formats, lines
}

func (w *sdpWriter) video() (formats, lines []string) {
	feedback := slices.DeleteFunc([]string{"goog-remb", "transport-cc", "ccm fir", "nack", "nack pli"}, func(string) bool { return w.seldom() })
	for id, uri := range []string{
		"http://www.ietf.org/id/draft-holmer-rmcat-transport-wide-cc-extensions-01", "http://www.webrtc.org/experiments/rtp-hdrext/abs-send-time",
		"http://www.webrtc.org/experiments/rtp-hdrext/playout-delay", "urn:ietf:params:rtp-hdrext:sdes:mid",
	} {
		if w.usually() {
			lines = append(lines, fmt.Sprintf("a=extmap:%d %s", id+1, uri))
		}
	}
	if w.seldom() {
		for _, kind := range feedback {
			lines = append(lines, "a=rtcp-fb:* "+kind)
		}
		feedback = nil
	}
	if w.seldom() { // No payload type is this large.
		formats = []string{"224", "225"}
		lines = append(lines, "a=rtpmap:224 H264/90000", "a=fmtp:224 packetization-mode=1;profile-level-id=42e01f", "a=rtpmap:225 rtx/90000", "a=fmtp:225 apt=127")
	}
	count := w.evenly(1, 4)
	usable := w.evenly(0, count-1)
	for i := range count {
		payload := w.payloads[0]
		w.payloads = w.payloads[1:]
		name, mode := oneOf(w.swarm, "H264", "H264", "h264", "VP8"), w.evenly(0, 1)
		if i == usable {
			name, mode = "H264", 1
		}
		if w.fault == "codec" && name != "VP8" {
			mode = 0
		}
		profile := oneOf(w.swarm, "42e0", "42E0", "4200", "4d00", "6400") + oneOf(w.swarm, "1f", "1f", "0d", "34")
		parameters := fmt.Sprintf("%spacketization-mode=%d;profile-level-id=%s", oneOf(w.swarm, "level-asymmetry-allowed=1;", ""), mode, profile)
		formats, lines = append(formats, fmt.Sprint(payload)), append(lines, fmt.Sprintf("a=rtpmap:%d %s/90000", payload, name), fmt.Sprintf("a=fmtp:%d %s", payload, parameters))
		for _, kind := range feedback {
			lines = append(lines, fmt.Sprintf("a=rtcp-fb:%d %s", payload, kind))
		}
		if repair := payload ^ 1; w.usually() {
			formats = append(formats, fmt.Sprint(repair))
			lines = append(lines, fmt.Sprintf("a=rtpmap:%d rtx/90000", repair), fmt.Sprintf("a=fmtp:%d apt=%d%s", repair, payload, oneOf(w.swarm, "", "", ";rtx-time=3000")))
		}
	}
	return formats, lines
}

func (w *sdpWriter) candidates() (lines []string) {
	addresses := oneOf(w.swarm, nil, []string{"127.0.0.1", "192.0.2.7"}, []string{"192.0.2.8"}, []string{"5b7e9c1a-0000-4000-8000-0123456789ab.local"})
	for i := range oneOf(w.swarm, 0, 0, 0, 0, 0, 0, 0, 33) {
		addresses = append(addresses, fmt.Sprint("192.0.2.", 100+i))
	}
	port := w.evenly(40000, 50000)
	for i, address := range addresses {
		lines = append(lines, fmt.Sprintf("a=candidate:%d 1 udp %d %s %d typ host", i+1, 2130706431-i, address, port))
	}
	if w.seldom() {
		lines = append(lines, "a=candidate:0 1 udp")
	}
	if w.coin() {
		lines = append(lines, "a=end-of-candidates")
	}
	return lines
}

// rawHello is a WebSocket's first message. Most are wrong, or are followed by files.
func (s *swarm) rawHello() scenario.Action {
	hello := scenario.Action{Do: scenario.Hello, Text: `{"type":"hello"}`}
	withFiles := func(sizes ...int) {
		var files []string
		for i, size := range sizes {
			files = append(files, fmt.Sprintf(`{"input":"f%d","size":%d}`, i, size))
		}
		hello.Text = `{"type":"hello",` + oneOf(s, "", "", "", `"watch":"",`) + `"files":[` + strings.Join(files, ",") + "]}"
	}
	switch past := s.evenly(0, 1); oneOf(s, "wrong", "silent", "long", "watch", "many", "huge", "files", "files", "files") {
	case "wrong":
		hello.Text = oneOf(s, "hello", "[1]", `{"type":"offer"}`, `{"type":"hello","lossless":1}`, "{}")
	case "silent":
		hello.Text, hello.Uploads = "", oneOf(s, nil, []int{3})
	case "long":
		hello.Bytes = 256<<10 + past
	case "watch":
		hello.Text = oneOf(s, `{"type":"hello","watch":""}`, `{"type":"hello","watch":""}`, `{"type":"hello","watch":"7-00"}`)
	case "many":
		withFiles(make([]int, 64+past)...)
	case "huge":
		withFiles(oneOf(s, -past, 1<<40+past, 16<<20+past))
	default:
		// The last file is the header of a picture that is too large, which the server sees only if every byte is in its place.
		hello.Body = "GIF89azzzz\x00\x00\x00"
		first, second := s.evenly(0, 3000), len(hello.Body)
		withFiles(first, second)
		cut := s.evenly(0, first+second-1)
		hello.Uploads = []int{cut, 0, first + second - cut + oneOf(s, 0, 0, -1, 1)}
	}
	return hello
}

// rawBytes is a connection that is silent, or whose first byte is at the border between ICE-TCP and HTTP.
func (s *swarm) rawBytes() scenario.Action {
	return scenario.Action{Do: scenario.TCP, Text: oneOf(s, "", "", "\x02\x00GET / HTTP/1.1\r\n\r\n", "\x03\x00GET / HTTP/1.1\r\n\r\n", "\x00\x02no")}
}
