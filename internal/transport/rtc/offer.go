package rtc

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pion/ice/v4"
	"github.com/pion/sdp/v3"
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
	// Hint is the likeliest cause, and its cure, should the connection fail.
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
)

// parsedOffer is what the server needs to know of an offer.
type parsedOffer struct {
	Offer
	description *sdp.SessionDescription
	video       videoFormat
	// takesSound says that the client can receive Opus, as payload type soundPayload.
	takesSound   bool
	soundPayload uint8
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

func parseOffer(offer Offer, needChannel bool) (*parsedOffer, error) {
	o := &parsedOffer{Offer: offer, description: &sdp.SessionDescription{}}
	if err := o.description.UnmarshalString(strings.TrimSpace(offer.SDP) + "\r\n"); err != nil {
		return nil, badOffer("it is not SDP: %.200s", err)
	}
	sections := o.description.MediaDescriptions
	if len(sections) > maxSections {
		return nil, badOffer("it has %d media sections, over the limit of %d", len(sections), maxSections)
	}
	video := section(sections, "video")
	if video == nil || has(video, "sendonly") || has(video, "inactive") {
		return nil, badOffer(`it asks for no video; call addTransceiver("video", {direction: "recvonly"}) before createOffer`)
	}
	receiveOnly(video)
	if audio := section(sections, "audio"); audio != nil && !has(audio, "sendonly") && !has(audio, "inactive") {
		receiveOnly(audio)
		o.soundPayload, o.takesSound = findOpus(audio)
	}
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
	setup, _ := video.Attribute("setup")
	o.dtlsClient = setup == "active"
	o.firefox = strings.HasPrefix(o.description.Origin.Username, "mozilla")
	o.transportFeedback = slices.ContainsFunc(video.Attributes, func(a sdp.Attribute) bool {
		return a.Key == "extmap" && strings.Contains(a.Value, sdp.TransportCCURI)
	})
	return o, nil
}

// receiveOnly makes media go one way, whatever else the client offers.
func receiveOnly(s *sdp.MediaDescription) {
	s.Attributes = slices.DeleteFunc(s.Attributes, func(a sdp.Attribute) bool { return a.Key == "sendrecv" || a.Key == "recvonly" })
	s.WithPropertyAttribute("recvonly")
}

func findOpus(audio *sdp.MediaDescription) (payload uint8, ok bool) {
	names := byPayload(audio, "rtpmap")
	for _, format := range audio.MediaName.Formats {
		if payload, err := strconv.ParseUint(format, 10, 7); err == nil && strings.EqualFold(names[format], "opus/48000/2") {
			return uint8(payload), true
		}
	}
	return 0, false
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
