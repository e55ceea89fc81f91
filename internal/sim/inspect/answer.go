package inspect

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The ends of the names of header extensions.
const (
	transportSequence = "transport-wide-cc-extensions-01"
	sendTime          = "abs-send-time"
	playoutDelay      = "playout-delay"
)

// Offer is a request for a WebRTC connection.
type Offer struct {
	Client    int
	Host, SDP string
	// Raw ones have no peer behind them.
	Raw, Spectator bool
	// At is when it reached the server.
	At time.Duration
}

// Reply is an answer, or with a Code a refusal.
type Reply struct {
	Code, Error, SDP, Hint string
	Session                int
	Header                 http.Header
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// faults returns, for each reason to refuse an offer, words that the refusal would have.
func (d *description) faults(spectator bool) (words []string) {
	add := func(faulty bool, word string) {
		if faulty {
			words = append(words, word)
		}
	}
	video := d.find("video")
	add(d.first("v=") != "0" || d.first("o=") == "" || d.first("t=") == "", "")
	add(len(d.sections) > 8, "media sections")
	add(len(d.everywhere("a=")) > 1000, "attributes")
	add(video < 0 || !d.sections[video].receives(), "no video")
	add(video >= 0 && d.sections[video].h264() == "", "H.264")
	add(!spectator && d.find("application") < 0, "data channel")
	add(d.has("ice-lite"), "ICE-lite")
	add(len(d.everywhere("a=ice-ufrag:")) == 0, "ufrag")
	add(len(d.everywhere("a=fingerprint:")) == 0, "fingerprint")
	return words
}

// Replied takes an offer and its reply, as that leaves the server.
func (i *Inspector) Replied(o Offer, r Reply) {
	if !i.on {
		return
	}
	offer := readSDP(o.SDP)
	i.noteNamed(offer)
	faults := offer.faults(o.Spectator)
	switch {
	case !i.require(r.Code != "failed", Answer, "an offer failed by the server's fault: %s", r.Error):
	case r.Code == "malformed":
		isNamed := slices.ContainsFunc(faults, func(word string) bool { return strings.Contains(r.Error, word) })
		i.require(isNamed, Answer, "an offer was refused with %q, and its faults are %q", r.Error, faults)
	case r.Code == "not_ready" || r.Code == "offer_too_large" || r.Code == "unknown_session" && !o.Raw:
	case !i.require(len(faults) == 0, Answer, "an offer with the faults %q got past the checks: %q", faults, r.Error):
	case r.Code == "":
		answer := readSDP(r.SDP)
		i.checkSections(offer, answer)
		i.checkRoutes(&o, offer, answer, r.Hint)
		if o.Spectator {
			i.checkServers(r.Header.Values("Link"), time.Now().Add(o.At-i.loop.Now()))
			return
		}
		i.mu.Lock()
		defer i.mu.Unlock()
		if i.answers[r.Session] = append(i.answers[r.Session], answered{o, r.Hint}); o.Raw {
			i.neverConnect++
		}
	}
}

func (i *Inspector) checkSections(offer, answer *description) {
	if !i.require(len(offer.sections) == len(answer.sections), Answer, "an offer has %d sections, and its answer %d", len(offer.sections), len(answer.sections)) {
		return
	}
	video, audio := offer.find("video"), offer.find("audio")
	for index, section := range answer.sections {
		switch offered := offer.sections[index]; {
		case index == video:
			i.checkVideo(offered, section)
		case index == audio:
			i.checkAudio(offered, section, index == 0, answer.sections[video])
		case index == offer.find("application"):
			// A message over the session's limit must get through, to be refused by name.
			size := number(section.first("a=max-message-size:"))
			i.require(section.port != "0" && size > i.messageBytes, Answer, "the data channel has port %s, and takes %d bytes", section.port, size)
		case section.kind != "application":
			i.require(section.port == "0" || section.has("inactive"), Answer, "section %d is answered with more %s", index, section.kind)
		}
	}
	role := "active"
	if offer.sections[video].has("setup:active") {
		role = "passive"
	}
	i.require(answer.sections[video].has("setup:"+role), Answer, "the answer's DTLS role is not %s", role)
}

func (i *Inspector) checkVideo(offered, video *part) {
	format := offered.h264()
	formats := []string{format}
	for _, repair := range offered.formats {
		if isPayload(repair) && offered.is(repair, "rtx/90000") && strings.HasPrefix(offered.parameters(repair)+";", "apt="+format+";") {
			formats = []string{format, repair}
		}
	}
	i.require(video.port != "0" && video.has("sendonly") && slices.Equal(video.formats, formats), Answer,
		"the answer's video is %q, and should send the formats %v", video.lines[0], formats)

	kind, extension, other := "goog-remb", sendTime, transportSequence
	if offered.extension(transportSequence) != "" {
		kind, extension, other = "transport-cc", transportSequence, sendTime
	}
	for _, name := range []string{extension, playoutDelay} {
		i.require(video.extension(name) == offered.extension(name), Answer, "%s is offered as extension %q, and answered as %q", name, offered.extension(name), video.extension(name))
	}
	i.require(video.extension(other) == "", Answer, "the answer has both kinds of bitrate feedback")
	for _, feedback := range []string{"nack", "nack pli", "ccm fir", "goog-remb", "transport-cc"} {
		has := func(p *part) bool {
			return slices.ContainsFunc(append(p.all("a=rtcp-fb:"+format+" "), p.all("a=rtcp-fb:* ")...), func(v string) bool { return strings.TrimSpace(v) == feedback })
		}
		want := has(offered) && (feedback == kind || !strings.Contains(feedback, "-"))
		i.require(has(video) == want, Answer, "the answer's feedback of %q is %v, and should be %v", feedback, has(video), want)
	}
	i.checkLevel(offered.parameters(format), video.parameters(format))
}

var profileLevel = regexp.MustCompile(`(?i)profile-level-id=(\w{4})(\w\w)`)

// checkLevel takes pictures within level 3.1, which every WebRTC client has, to need that.
func (i *Inspector) checkLevel(offered, answered string) {
	was, is := profileLevel.FindStringSubmatch(offered), profileLevel.FindStringSubmatch(answered)
	if was == nil || !i.require(is != nil && strings.EqualFold(was[1], is[1]), Answer, "the format %q is answered as %q", offered, answered) {
		return
	}
	want := strings.ToLower(was[2])
	if strings.Contains(offered, "level-asymmetry-allowed=1") {
		want = max(want, "1f")
	}
	got := strings.ToLower(is[2])
	i.require(got == want || got > want && i.mayPassLevel31(), Answer, "the format %q is answered with the level %s, and not %s", offered, got, want)
}

func (i *Inspector) mayPassLevel31() bool {
	info := i.audit.Info()
	return max(info.Width, info.Height) > 640 || info.Rate.Float() > 60
}

func (i *Inspector) checkAudio(offered, audio *part, carriesBundle bool, video *part) {
	opus := slices.IndexFunc(offered.formats, func(format string) bool { return offered.is(format, "opus/48000/2") })
	stream := func(p *part) string { return strings.Fields(p.first("a=msid:") + " none")[0] }
	switch {
	case opus >= 0 && offered.receives() && i.audit.Info().Audio.Rate > 0:
		i.require(audio.port != "0" && audio.has("sendonly") && slices.Equal(audio.formats, offered.formats[opus:opus+1]) && stream(audio) == stream(video),
			Answer, "the answer's sound is %q, and should send Opus in the video's stream", audio.lines)
	case carriesBundle:
		i.require(audio.port != "0" && audio.has("inactive"), Answer, "the first section has no sound and carries the rest, but is %q", audio.lines)
	default:
		i.require(audio.port == "0", Answer, "there is no sound to send, and the answer has %q", audio.lines[0])
	}
}

// checkServers holds the links of a spectator's answer to the settings and the TURN REST scheme.
func (i *Inspector) checkServers(links []string, offeredAt time.Time) {
	m := &i.machine
	if !i.require(len(links) == len(m.ICEServers), Answer, "the ICE servers %q are announced as %q", m.ICEServers, links) {
		return
	}
	for index, url := range m.ICEServers {
		want := fmt.Sprintf(`<%s>; rel="ice-server"`, url)
		if user, password := m.TURNUsername, strings.TrimSpace(m.TURNSecret); strings.HasPrefix(url, "turn") {
			if user == "" {
				_, rest, _ := strings.Cut(links[index], `username="`)
				user, _, _ = strings.Cut(rest, `"`)
				expires, _, _ := strings.Cut(user, ":")
				lasts := time.Unix(int64(number(expires)), 0).Sub(offeredAt)
				i.require((lasts-m.lifetime()).Abs() < 5*time.Second, Answer, "TURN credentials last %v, and not %v", lasts, m.lifetime())
				mac := hmac.New(sha1.New, []byte(password))
				mac.Write([]byte(user))
				password = base64.StdEncoding.EncodeToString(mac.Sum(nil))
			}
			want += fmt.Sprintf("; username=%q; credential=%q", user, password)
		}
		i.require(links[index] == want, Answer, "an ICE server is announced as %s, and not %s", links[index], want)
	}
}
