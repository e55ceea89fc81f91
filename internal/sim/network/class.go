package network

import "strconv"

// Class is a kind of packet that one goroutine of a peer writes, told from the
// bytes that are not encrypted (RFC 7983).
type Class uint32

const (
	other Class = iota << 16
	stun
	dtls
	rtcp
	rtp
	tcp

	protocolMask = ^Class(0xffff)
)

const (
	dtlsCipherChange, dtlsAlert, dtlsHandshake, dtlsData = 20, 21, 22, 23
	// handshakeBytes stands for the size of a DTLS handshake packet, whose random signatures vary in length.
	handshakeBytes = 600
)

// classify returns a packet's class and the size to charge for it.
func classify(data []byte) (class Class, bytes int) {
	switch {
	case len(data) < 2:
		return other, len(data)
	case data[0] <= 3:
		return stun | Class(data[0])<<8 | Class(data[1]), len(data)
	case data[0] == dtlsData:
		return dtls | dtlsData, len(data)
	case data[0] >= 20 && data[0] <= 63:
		return dtls | Class(data[0]), handshakeBytes
	case data[0] >= 128 && data[1] >= 192 && data[1] <= 223:
		return rtcp | Class(data[1])<<8 | Class(data[0]&0x1f), len(data)
	case data[0] >= 128:
		return rtp | Class(data[1]&0x7f), len(data)
	}
	return other, len(data)
}

// The payload types that the simulated browser offers.
const (
	VideoPayload  = 102
	RepairPayload = 103
	SoundPayload  = 111
)

var classNames = map[Class]string{
	stun | 0x0001: "stun-request", stun | 0x0101: "stun-response",
	dtls | dtlsCipherChange: "handshake", dtls | dtlsAlert: "alert", dtls | dtlsHandshake: "handshake", dtls | dtlsData: "data",
	rtcp | 200<<8: "sender-report", rtcp | 201<<8: "receiver-report", rtcp | 201<<8 | 1: "receiver-report",
	rtcp | 205<<8 | 1: "nack", rtcp | 205<<8 | 15: "feedback", rtcp | 206<<8 | 1: "pli",
	rtp | VideoPayload: "video", rtp | RepairPayload: "rtx", rtp | SoundPayload: "sound", tcp: "tcp",
}

func (c Class) String() string {
	if name, known := classNames[c]; known {
		return name
	}
	return [...]string{"other", "stun", "dtls", "rtcp", "rtp"}[c>>16] + "-" + strconv.Itoa(int(c&^protocolMask))
}
