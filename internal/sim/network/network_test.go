package network

import (
	"encoding/binary"
	"net"
	"testing"

	"github.com/pion/sctp"
)

// The pin reaches into pion by name, so a new version could undo it in silence.
func TestSCTPStartsFromThePinnedNumber(t *testing.T) {
	pinSCTP()
	near, far := net.Pipe()
	defer far.Close()
	go func() { _, _ = sctp.ClientWithOptions(sctp.WithNetConn(near), sctp.WithLoggerFactory(Quiet())) }()
	packet := make([]byte, 1500)
	if _, err := far.Read(packet); err != nil {
		t.Fatal(err)
	}
	const initialTSNAt = 28 // in a packet that holds an INIT chunk (RFC 9260)
	if got := binary.BigEndian.Uint32(packet[initialTSNAt:]); got != (pinned{}).Uint32() {
		t.Errorf("the first sequence number is %d", got)
	}
}

var samples = map[string][]byte{
	"stun-request": {0, 1}, "stun-response": {1, 1}, "handshake": {22, 254}, "data": {23, 254},
	"video": {0x90, 0x80 | VideoPayload}, "rtx": {0x90, RepairPayload}, "nack": {0x81, 205}, "feedback": {0x8f, 205},
	"pli": {0x81, 206}, "rtcp-51969": {0x81, 203}, "other-0": {100},
}

func TestClassesAreNamed(t *testing.T) {
	for want, data := range samples {
		if class, _ := classify(data); class.String() != want {
			t.Errorf("%v is %v, want %s", data, class, want)
		}
	}
}

// A class must not depend on the encrypted bytes, which differ from run to run.
func FuzzClassify(f *testing.F) {
	for _, data := range samples {
		f.Add(append(data, "secret"...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		class, bytes := classify(data)
		header, _ := classify(data[:min(len(data), 2)])
		if class != header || class.String() == "" || bytes != len(data) && bytes != handshakeBytes {
			t.Errorf("%v is %v of %d bytes, and its header alone is %v", data, class, bytes, header)
		}
	})
}
