package rtc

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pion/ice/v4"
	"github.com/pion/sdp/v3"
	"github.com/pion/webrtc/v4"
)

// Offer is a client's session description, and how its HTTP request came.
type Offer struct {
	SDP string
	// Host is the request's Host header, which tells of a forwarded port.
	Host string
	TLS  bool
}

// Answer is the reply to an Offer.
type Answer struct {
	// SDP has all the candidates.
	SDP string
	// Hint is the likeliest cause, and its fix, should the connection fail.
	Hint string
}

// ErrBadOffer is wrapped by every error that is the client's fault.
var ErrBadOffer = errors.New("bad offer")

func badOffer(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrBadOffer, fmt.Sprintf(format, args...))
}

const (
	maxSections   = 8
	maxCandidates = 32
	// A browser's offer has about 200 attributes, and 20 of them are about the formats that we use.
	maxLines, maxFormatLines = 1000, 64
)

// parsedOffer is what the server needs to know of an offer.
type parsedOffer struct {
	Offer
	description *sdp.SessionDescription
	video       videoFormat
	// audio is nil unless its section will be accepted, which may be with no sound.
	audio *webrtc.RTPCodecParameters
	sound bool
	// transportFeedback says that the client can report each packet's arrival.
	transportFeedback bool
	// dtlsClient says that the client insists on starting the handshake.
	dtlsClient bool
	firefox    bool
	// loopback says that the client listed a loopback address of its own.
	loopback bool
	// noAddresses says that it finished looking for addresses, and has none.
	noAddresses bool
}

// videoFormat is one of the offer's H.264 payload types. rtx is 0 if it has no RTX.
type videoFormat struct {
	payload, rtx uint8
	parameters   string
}

func parseOffer(offer Offer, needChannel, haveSound bool) (*parsedOffer, error) {
	o := &parsedOffer{Offer: offer, description: &sdp.SessionDescription{}}
	if err := o.description.UnmarshalString(strings.TrimSpace(offer.SDP) + "\r\n"); err != nil {
		return nil, badOffer("it is not SDP: %.200s", err)
	}
	sections := o.description.MediaDescriptions
	if len(sections) > maxSections {
		return nil, badOffer("it has %d media sections, over the limit of %d", len(sections), maxSections)
	}
	lines := len(o.description.Attributes)
	for _, s := range sections {
		lines += len(s.Attributes)
	}
	if lines > maxLines {
		return nil, badOffer("it has %d attributes, over the limit of %d", lines, maxLines)
	}
	video := section(sections, "video")
	if video == nil || has(video, "sendonly") || has(video, "inactive") {
		return nil, badOffer(`it asks for no video; call addTransceiver("video", {direction: "recvonly"}) before createOffer`)
	}
	setDirection(video, "recvonly")
	var ok bool
	if o.video, ok = chooseFormat(video); !ok {
		return nil, badOffer("it has no H.264 with packetization-mode=1; use a browser that decodes H.264 (Firefox needs its OpenH264 plugin)")
	}
	if needChannel && section(sections, "application") == nil {
		return nil, badOffer("it has no data channel; call createDataChannel before createOffer")
	}
	if _, lite := o.description.Attribute("ice-lite"); lite {
		return nil, badOffer("it is ICE-lite, and the client must be the one to try the addresses")
	}
	audio := section(sections, "audio")
	for _, s := range sections {
		switch s {
		case video:
			keepFormats(s, fmt.Sprint(o.video.payload), fmt.Sprint(cmp.Or(o.video.rtx, o.video.payload)))
		case audio:
			o.chooseAudio(s, haveSound)
		default:
			ignore(s)
		}
	}
	setup, _ := video.Attribute("setup")
	o.dtlsClient = setup == "active"
	o.firefox = strings.HasPrefix(o.description.Origin.Username, "mozilla")
	o.transportFeedback = slices.ContainsFunc(video.Attributes, func(a sdp.Attribute) bool {
		return a.Key == "extmap" && strings.Contains(a.Value, sdp.TransportCCURI)
	})
	return o, nil
}

// ignore keeps a further section from carrying media, and its formats out of the answer's
// other sections: pion pools them. Payload type 0 is the one that needs no rtpmap.
func ignore(s *sdp.MediaDescription) {
	if s.MediaName.Media == "application" {
		keepFormats(s, s.MediaName.Formats[:min(len(s.MediaName.Formats), 1)]...)
		return
	}
	keepFormats(s, "0")
	setDirection(s, "inactive")
}

// setDirection makes media go one way at most, whatever else the client offers.
func setDirection(s *sdp.MediaDescription, direction string) {
	directions := []string{"sendrecv", "recvonly", "sendonly", "inactive"}
	s.Attributes = slices.DeleteFunc(s.Attributes, func(a sdp.Attribute) bool { return slices.Contains(directions, a.Key) })
	s.WithPropertyAttribute(direction)
}

// keepFormats drops all other formats from a section. pion's work grows with
// the square of their number, times the square of their attributes'.
func keepFormats(s *sdp.MediaDescription, formats ...string) {
	s.MediaName.Formats = slices.Compact(formats)
	room := maxFormatLines
	s.Attributes = slices.DeleteFunc(s.Attributes, func(a sdp.Attribute) bool {
		if !strings.HasPrefix(a.Key, "rtpmap") && !strings.HasPrefix(a.Key, "fmtp") && !strings.HasPrefix(a.Key, "rtcp-fb") {
			return false
		}
		if format, _, _ := strings.Cut(a.Value, " "); format != "*" && !slices.Contains(formats, format) {
			return true
		}
		room--
		return room < 0
	})
}

// chooseAudio takes Opus if there is sound to send. Otherwise the section is
// rejected, unless it is the first: that carries the bundle, so it stays, inactive.
func (o *parsedOffer) chooseAudio(audio *sdp.MediaDescription, haveSound bool) {
	names := byPayload(audio, "rtpmap")
	formats := audio.MediaName.Formats
	chosen := slices.IndexFunc(formats, func(format string) bool { return strings.EqualFold(names[format], "opus/48000/2") })
	if len(formats) == 0 {
		return
	}
	keepFormats(audio, formats[max(chosen, 0)])
	if o.sound = chosen >= 0 && haveSound && !has(audio, "sendonly") && !has(audio, "inactive"); o.sound {
		setDirection(audio, "recvonly")
	} else if audio == o.description.MediaDescriptions[0] {
		setDirection(audio, "inactive")
	} else {
		return
	}
	payload, _ := strconv.ParseUint(formats[max(chosen, 0)], 10, 7)
	alone := sdp.SessionDescription{MediaDescriptions: []*sdp.MediaDescription{audio}}
	offered, _ := alone.GetCodecForPayloadType(uint8(payload)) // an unknown one matches nothing, and is rejected
	channels, _ := strconv.ParseUint(offered.EncodingParameters, 10, 16)
	o.audio = &webrtc.RTPCodecParameters{
		PayloadType:        webrtc.PayloadType(payload),
		RTPCodecCapability: webrtc.RTPCodecCapability{MimeType: "audio/" + offered.Name, ClockRate: offered.ClockRate, Channels: uint16(channels)},
	}
}

// section returns the first media section of a kind that is not rejected.
func section(sections []*sdp.MediaDescription, kind string) *sdp.MediaDescription {
	for _, s := range sections {
		if s.MediaName.Media == kind && (s.MediaName.Port.Value != 0 || has(s, "bundle-only")) {
			return s
		}
	}
	return nil
}

func has(s *sdp.MediaDescription, key string) bool {
	_, ok := s.Attribute(key)
	return ok
}

// chooseFormat prefers Constrained Baseline, which is what the encoder makes,
// then Baseline. Decoders of the other profiles read it too.
func chooseFormat(video *sdp.MediaDescription) (best videoFormat, ok bool) {
	names, parameters := byPayload(video, "rtpmap"), byPayload(video, "fmtp")
	bestRank := 0
	for _, format := range video.MediaName.Formats {
		payload, err := strconv.ParseUint(format, 10, 7)
		line := strings.ToLower(parameters[format])
		if err != nil || !strings.EqualFold(names[format], "H264/90000") || !strings.Contains(line, "packetization-mode=1") {
			continue
		}
		rank := 1 + strings.Count(line, "profile-level-id=42") + strings.Count(line, "profile-level-id=42e0")
		if rank > bestRank {
			best, bestRank = videoFormat{payload: uint8(payload), parameters: parameters[format]}, rank
		}
	}
	for _, format := range video.MediaName.Formats {
		apt, _, _ := strings.Cut(parameters[format], ";")
		payload, err := strconv.ParseUint(format, 10, 7)
		if err == nil && strings.EqualFold(names[format], "rtx/90000") && apt == fmt.Sprint("apt=", best.payload) {
			best.rtx = uint8(payload)
		}
	}
	return best, bestRank > 0
}

func byPayload(s *sdp.MediaDescription, key string) map[string]string {
	values := map[string]string{}
	for _, a := range s.Attributes {
		if payload, value, ok := strings.Cut(a.Value, " "); ok && a.Key == key {
			values[payload] = value
		}
	}
	return values
}

// trimCandidates notes what the client's addresses say, and leaves at most
// `keep` in the description. Names (mDNS) go: a client that uses them is
// recognised by the packets that it sends.
func (o *parsedOffer) trimCandidates(keep int) {
	listed, finished := 0, false
	for _, s := range o.description.MediaDescriptions {
		finished = finished || has(s, "end-of-candidates")
		s.Attributes = slices.DeleteFunc(s.Attributes, func(a sdp.Attribute) bool {
			if !a.IsICECandidate() {
				return false
			}
			listed++
			candidate, err := ice.UnmarshalCandidate(a.Value)
			if err != nil || strings.HasSuffix(candidate.Address(), ".local") {
				return true
			}
			o.loopback = o.loopback || candidate.Address() == loopback.String()
			keep--
			return keep < 0
		})
	}
	o.noAddresses = finished && listed == 0
}
