package scenario

import (
	"slices"

	"github.com/worldtick/worldtick/internal/config/strictyaml"
)

// Quirk is one way in which a client differs from the page in Chromium.
type Quirk string

// The quirks.
const (
	NoRTX  Quirk = "no_rtx"
	NoNACK Quirk = "no_nack"
	// NoFeedback has REMB in place of transport-wide feedback.
	NoFeedback Quirk = "no_feedback"
	NoAudio    Quirk = "no_audio"
	// NoUDP connects by ICE-TCP.
	NoUDP Quirk = "no_udp"
	// FIR asks for keyframes with that message, and not with PLI.
	FIR Quirk = "fir"
	// DTLSClient insists on starting the handshake.
	DTLSClient Quirk = "dtls_client"
	// TwoChannels opens a second data channel, and says goodbye on it.
	TwoChannels Quirk = "two_channels"
	// HighIDs numbers its header extensions at the limit of RTP's one-byte form, and past it.
	HighIDs Quirk = "high_ids"
	// NoStep says nothing when its connection opens.
	NoStep Quirk = "no_step"
	// Lossless asks a WebSocket for frames with no codec.
	Lossless Quirk = "lossless"
)

// Choices lists the quirks.
func (Quirk) Choices() (names []string) {
	for _, quirk := range []Quirk{NoRTX, NoNACK, NoFeedback, NoAudio, NoUDP, FIR, DTLSClient, TwoChannels, HighIDs, NoStep, Lossless} {
		names = append(names, string(quirk))
	}
	return names
}

// UnmarshalText reads a quirk in any letter case.
func (q *Quirk) UnmarshalText(text []byte) error {
	name, err := strictyaml.Choose("quirk", string(text), q.Choices())
	*q = Quirk(name)
	return err
}

// Quirks are those of one client.
type Quirks []Quirk

// Has reports whether a quirk is among them.
func (q Quirks) Has(quirk Quirk) bool { return slices.Contains(q, quirk) }
