package rtc

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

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

// arriving is a connection that came to one of the machine's addresses.
type arriving struct {
	net.Conn
	at string
}

func (c arriving) LocalAddr() net.Addr { return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(c.at)) }

func TestConnectionsAreSortedWithinLimits(t *testing.T) {
	const stun, own, other = "\x00", "10.0.0.1:80", "10.0.0.2:80"
	bound := func(s *splitter) { s.bind = netip.MustParseAddr("10.0.0.1") }
	for name, c := range map[string]struct {
		prepare          func(*splitter)
		sent, at, goesTo string
	}{
		"silent":               {func(*splitter) {}, "", own, "nobody"},
		"the last undecided":   {func(s *splitter) { s.undecided.Store(maxUndecided - 1) }, stun, own, "media"},
		"too many undecided":   {func(s *splitter) { s.undecided.Store(maxUndecided) }, "", own, "http"},
		"the last for media":   {func(s *splitter) { s.inUse.Store(maxTCPMedia - 1) }, stun, own, "media"},
		"too many for media":   {func(s *splitter) { s.inUse.Store(maxTCPMedia) }, stun, own, "nobody"},
		"any address":          {func(*splitter) {}, stun, other, "media"},
		"the bound address":    {bound, stun, own, "media"},
		"loopback beside it":   {bound, stun, "127.0.0.1:80", "media"},
		"another address":      {bound, stun, other, "nobody"},
		"HTTP on that address": {bound, "G", other, "http"},
		"media has closed":     {func(s *splitter) { s.media.Close() }, stun, own, "nobody"},
	} {
		synctest.Test(t, func(t *testing.T) {
			port := newBranch(nil)
			s := &splitter{ports: &ports{Options: Options{Clock: clock.New()}}, listener: port, http: newBranch(nil), media: newBranch(nil)}
			c.prepare(s)
			undecided := s.undecided.Load()
			s.running.Go(s.run)
			defer s.Close()
			client, server := net.Pipe()
			defer client.Close()
			port.deliver(arriving{server, c.at}, nil)
			if c.sent != "" {
				must(client.Write([]byte(c.sent)))
			}
			time.Sleep(firstByteTimeout + time.Second)
			var got accepted
			goesTo := "nobody"
			select {
			case got = <-s.http.accepted:
				goesTo = "http"
			case got = <-s.media.accepted:
				goesTo = "media"
				if remote := addrPort(got.conn.RemoteAddr()); remote.Port() < 1024 || remote.Addr().IsLoopback() {
					t.Errorf("%s: browsers would refuse the address %v", name, remote)
				}
			default:
			}
			if got.conn != nil {
				go func() { _, _ = io.Copy(io.Discard, got.conn) }()
			}
			check(t, ignoreClosed(client.SetDeadline(time.Now().Add(time.Second))))
			_, err := client.Write([]byte("later"))
			if synctest.Wait(); goesTo != c.goesTo || errors.Is(err, io.ErrClosedPipe) != (goesTo == "nobody") || ignoreClosed(err) != nil || s.undecided.Load() != undecided {
				t.Errorf("%s: it went to %s, and a write then gave %v; %d are undecided", name, goesTo, err, s.undecided.Load())
			}
		})
	}
}

func ignoreClosed(err error) error {
	if errors.Is(err, io.ErrClosedPipe) {
		return nil
	}
	return err
}

func TestAConnectionForAClosedListenerIsClosed(t *testing.T) {
	closed := newBranch(nil)
	closed.Close()
	client, server := net.Pipe()
	if closed.deliver(server, nil); !errors.Is(client.SetDeadline(time.Time{}), io.ErrClosedPipe) {
		t.Error("it is still open")
	}
}
