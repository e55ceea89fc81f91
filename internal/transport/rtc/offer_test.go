package rtc

import (
	"errors"
	"net/netip"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/core/timeline"
)

// sampleOffer lists High before Constrained Baseline and hides its address, as Safari does.
var sampleOffer = strings.NewReplacer("\n", "\r\n", "ICE", `c=IN IP4 0.0.0.0
a=ice-ufrag:abcd
a=ice-pwd:abcdefghijklmnopqrstuvwx
a=fingerprint:sha-256 `+strings.Repeat("AB:", 31)+`AB
a=setup:actpass`).Replace(`v=0
o=- 1 2 IN IP4 127.0.0.1
s=-
t=0 0
a=group:BUNDLE 0 1
m=video 9 UDP/TLS/RTP/SAVPF 96 97 98 99 100 101
ICE
a=candidate:1 1 udp 2113937151 1f4712db-ea17-4bcf-a596-105139dfd8bf.local 50000 typ host
a=mid:0
a=extmap:2 http://www.webrtc.org/experiments/rtp-hdrext/abs-send-time
a=extmap:4 http://www.ietf.org/id/draft-holmer-rmcat-transport-wide-cc-extensions-01
a=extmap:5 http://www.webrtc.org/experiments/rtp-hdrext/playout-delay
a=recvonly
a=rtcp-mux
a=rtpmap:96 H264/90000
a=fmtp:96 level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=640c1f
a=rtpmap:97 rtx/90000
a=fmtp:97 apt=96
a=rtpmap:98 H264/90000
a=fmtp:98 level-asymmetry-allowed=1;packetization-mode=0;profile-level-id=42e01f
a=rtpmap:100 H264/90000
a=rtcp-fb:100 goog-remb
a=rtcp-fb:100 transport-cc
a=rtcp-fb:100 ccm fir
a=rtcp-fb:100 nack
a=rtcp-fb:100 nack pli
a=fmtp:100 level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=42e01f
a=rtpmap:101 rtx/90000
a=fmtp:101 apt=100
a=rtpmap:99 VP8/90000
m=application 9 UDP/DTLS/SCTP webrtc-datachannel
ICE
a=mid:1
a=sctp-port:5000
`)

func changed(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sampleOffer) }

func TestTheAnswerSuitsTheOffer(t *testing.T) {
	const audio = "m=audio 9 UDP/TLS/RTP/SAVPF 0\r\nc=IN IP4 0.0.0.0\r\na=mid:2\r\na=recvonly\r\na=rtpmap:0 PCMU/8000\r\n"
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		for offer, wants := range map[string][]string{
			sampleOffer:                                   {"SAVPF 100 101\r", "100 transport-cc", "100 nack pli", "100 ccm fir", "playout-delay", "ice-lite", " 10.0.0.1 ", "setup:active"},
			changed("transport-wide-cc", "other"):         {"100 goog-remb", "abs-send-time"},
			changed("=42e01f", "=4d001f"):                 {"SAVPF 96 97\r"},
			changed("apt=100", "apt=99"):                  {"SAVPF 100\r"},
			changed("actpass", "active"):                  {"setup:passive"},
			changed("\r\n", "\n"):                         {"SAVPF 100 101\r"},
			changed("recvonly", "sendrecv"):               {"a=sendonly"},
			changed("typ host", "nonsense"):               {"SAVPF 100 101\r"},
			changed("BUNDLE 0 1", "BUNDLE 0 1 2") + audio: {"SAVPF 100 101\r", "m=audio 0 "},
		} {
			answer, err := r.Answer(t.Context(), Offer{SDP: offer}, newSession(1).admit)
			for _, want := range wants {
				if err != nil || !strings.Contains(answer.SDP, want) {
					t.Errorf("want %q in %s (%v)", want, answer.SDP, err)
				}
			}
		}
	})
}

func TestTheAnswerStatesTheStreamsLevel(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		r.info.Width, r.info.Height, r.info.Rate = 1920, 1080, timeline.FPS(60)
		for offer, want := range map[string]string{
			sampleOffer:                       "=42e02a",
			changed("=42e01f", "=42e034"):     "=42e034",
			changed("allowed=1", "allowed=0"): "=42e01f",
		} {
			if answer := must(r.Answer(t.Context(), Offer{SDP: offer}, newSession(1).admit)); !strings.Contains(answer.SDP, want) {
				t.Errorf("want %s in %s", want, answer.SDP)
			}
		}
	})
}

func TestAudioThatLeadsABundleIsNeverRejected(t *testing.T) {
	video := sampleOffer[strings.Index(sampleOffer, "m=video"):strings.Index(sampleOffer, "a=candidate")]
	audio := strings.Replace(video, "video 9 UDP/TLS/RTP/SAVPF 96 97 98 99 100 101", "audio 9 UDP/TLS/RTP/SAVPF 0 111", 1) +
		"a=mid:2\r\na=recvonly\r\na=rtcp-mux\r\na=rtpmap:0 PCMU/8000\r\na=rtpmap:111 opus/48000/2\r\n"
	offer := changed("BUNDLE 0 1", "BUNDLE 2 0 1", video, audio+strings.Replace(video, "video 9", "video 0", 1)+"a=bundle-only\r\n")
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		for _, c := range []struct {
			offer        string
			rate         int
			format, want string
		}{{offer, 0, "111", "a=inactive"}, {offer, 8000, "111", "a=sendonly"}, {strings.Replace(offer, "opus", "other", 1), 8000, "0", "a=inactive"}} {
			r.info.Audio.Rate = c.rate
			answer := must(r.Answer(t.Context(), Offer{SDP: c.offer}, newSession(1).admit)).SDP
			first, _, hasVideo := strings.Cut(answer, "m=video 9")
			for _, want := range []string{"BUNDLE 2 0 1", "m=audio 9 UDP/TLS/RTP/SAVPF " + c.format + "\r", "a=candidate", c.want} {
				if !hasVideo || !strings.Contains(first, want) {
					t.Errorf("want %q in %s", want, answer)
				}
			}
		}
	})
}

func TestOnlyTheChosenFormatsReachPion(t *testing.T) {
	hostile := "m=video 9 RTP/AVP" + strings.Repeat(" 96", 5000) + "\r\n" + strings.Repeat("a=rtcp-fb:* x\r\n", 900)
	for _, s := range must(parseOffer(Offer{SDP: sampleOffer + hostile}, true, false)).description.MediaDescriptions {
		if len(s.MediaName.Formats) > 2 || len(s.Attributes) > 100 {
			t.Errorf("%d formats and %d attributes are left", len(s.MediaName.Formats), len(s.Attributes))
		}
	}
}

func TestABadOfferTakesNoPlace(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		for offer, want := range map[string]string{
			"not an offer":                                             "not SDP",
			changed("m=video", "m=audio"):                              "no video",
			changed("recvonly", "sendonly"):                            "no video",
			changed("H264", "AV1"):                                     "no H.264",
			changed("mode=1", "mode=0"):                                "no H.264",
			changed("application 9", "application 0"):                  "no data channel",
			changed("a=fingerprint", "a=other"):                        "fingerprint",
			changed("a=ice-pwd", "a=other"):                            "ice-pwd",
			changed("a=mid:", "a=other:"):                              "mid",
			changed("t=0 0", "t=0 0\r\na=ice-lite"):                    "ICE-lite",
			sampleOffer + strings.Repeat("m=audio 0 RTP/AVP 0\r\n", 7): "limit of 8",
			sampleOffer + strings.Repeat("a=rtcp-fb:* x\r\n", 12000):   "limit of 1000",
		} {
			_, err := r.Answer(t.Context(), Offer{SDP: offer}, func(session.Transport) (Session, error) {
				return nil, errors.New("it was admitted")
			})
			if !errors.Is(err, ErrBadOffer) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

func TestTheHintNamesTheLikeliestCause(t *testing.T) {
	inside, local := []route{{AddrPort: netip.MustParseAddrPort("10.0.0.1:80")}}, []route{{true, netip.AddrPortFrom(loopback, 8080)}}
	for _, c := range []struct {
		offer, host string
		ports       *ports
		routes      []route
		want        string
	}{
		{changed("a=candidate", "a=end-of-candidates\r\na=other"), "localhost", &ports{}, local, "no address"},
		{changed("o=-", "o=mozilla...THIS_IS_SDPARTA-99.0"), "localhost", &ports{}, local, "Firefox sends"},
		{sampleOffer, "localhost", &ports{}, local, "plain TCP"},
		{sampleOffer, "10.0.0.1", &ports{bind: loopback}, local, "--ice-bind"},
		{sampleOffer, "gpu.example", &ports{}, inside, "public_address"},
		{sampleOffer, "gpu.example", &ports{public: inside[0].Addr()}, inside, "udp 10.0.0.1:80 is forwarded"},
		{sampleOffer, "gpu.example", &ports{http: local[0].AddrPort}, inside, "only from its own machine"},
		{sampleOffer, "10.0.0.1", &ports{}, inside, "Set ice_port"},
		{sampleOffer, "10.0.0.1", &ports{}, []route{{AddrPort: netip.MustParseAddrPort("10.0.0.1:8080")}}, "firewall"},
	} {
		p := peer{endpoint: &Endpoint{ports: c.ports}, offer: must(parseOffer(Offer{SDP: c.offer, Host: c.host}, true, false)), routes: c.routes}
		p.offer.trimCandidates(0)
		if got := p.unreachable(); !strings.Contains(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func FuzzOffer(f *testing.F) {
	f.Add(sampleOffer, "[::1]:8080")
	f.Fuzz(func(t *testing.T, offer, host string) {
		virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
			if _, err := r.Answer(t.Context(), Offer{SDP: offer, Host: host}, newSession(1).admit); err != nil && !errors.Is(err, ErrBadOffer) {
				t.Error(err)
			}
		})
	})
}

func TestAFormatKeepsABoundedNumberOfLines(t *testing.T) {
	const filler = "a=rtcp-fb:* filler\r\n"
	offer := must(parseOffer(Offer{SDP: changed("a=rtcp-mux\r\n", strings.Repeat(filler, 2*maxFormatLines))}, true, false))
	if kept := strings.Count(string(must(offer.description.Marshal())), filler); kept != maxFormatLines {
		t.Errorf("%d lines were kept", kept)
	}
}
