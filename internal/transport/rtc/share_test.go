package rtc

import (
	"bytes"
	"io"
	"net"
	"testing"

	"github.com/benbjohnson/clock"
)

// Whichever side gets a connection gets all of its bytes.
func FuzzFirstBytes(f *testing.F) {
	const stun, tls = "\x00\x64\x00\x01\x00\x50\x21\x12\xa4\x42", "\x16\x03\x01\x02\x00"
	for _, first := range []string{"GET / HTTP/1.1\r\n", "\r\nPOST", stun, tls, "\x02", ""} {
		f.Add([]byte(first))
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		s := &splitter{ports: &ports{Options: Options{Clock: clock.New()}}, http: newBranch(nil), media: newBranch(nil)}
		defer s.http.Close()
		defer s.media.Close()
		client, server := net.Pipe()
		go func() {
			_, _ = client.Write(sent)
			client.Close()
		}()
		sorted := make(chan struct{})
		go func() {
			defer close(sorted)
			s.sort(server)
		}()
		var got accepted
		var isMedia bool
		select {
		case got = <-s.http.accepted:
		case got = <-s.media.accepted:
			isMedia = true
		case <-sorted:
			if len(sent) > 0 {
				t.Errorf("%q was dropped", sent)
			}
			return
		}
		received, _ := io.ReadAll(got.conn)
		got.conn.Close()
		// ICE-TCP begins with the length of a STUN request, in two bytes.
		if length := int(sent[0]) << 8; isMedia != (length < 768) || !bytes.Equal(received, sent) || s.inUse.Load() != 0 {
			t.Errorf("%q arrived as %q; media: %v, still in use: %d", sent, received, isMedia, s.inUse.Load())
		}
	})
}
