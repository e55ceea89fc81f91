package stack

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"

	"github.com/worldtick/worldtick/internal/sim/network"
)

// response is an HTTP response, read whole. Its status is 0 if the server took no connection.
type response struct {
	status int
	header http.Header
	body   []byte
}

func (c *Caller) address() netip.Addr {
	if c.Visitor == "" {
		return network.ClientIP(c.Client)
	}
	name := sha256.Sum256([]byte(c.Visitor))
	return netip.AddrFrom4([4]byte{11, name[0], name[1], name[2]})
}

func (s *full) url(c *Caller, path string) string {
	address := url.URL{Scheme: "http", Host: s.hostOf(c), Path: path, RawQuery: url.Values{"label": {c.Name}}.Encode()}
	return address.String()
}

func (s *full) newRequest(c *Caller, method, path, mediaType string, body []byte) *http.Request {
	request := httptest.NewRequest(method, s.url(c, path), bytes.NewReader(body))
	request.RemoteAddr = netip.AddrPortFrom(c.address(), 50000).String()
	request.Header.Set("Content-Type", mediaType)
	return request
}

// serve has a request answered at the server, through its shared port if it has one.
func (s *full) serve(c *Caller, request *http.Request) response {
	if s.port == nil {
		recorder := httptest.NewRecorder()
		s.Handler().ServeHTTP(recorder, request)
		return response{recorder.Code, recorder.Header(), recorder.Body.Bytes()}
	}
	way := s.wayOf(c)
	conn, err := s.port.Dial(c.address(), way.tcp(way.host))
	if err != nil {
		return response{}
	}
	defer conn.Close()
	go func() { _ = request.Write(conn) }() // a refusal may come before all is read
	received, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return response{}
	}
	defer received.Body.Close()
	body, _ := io.ReadAll(received.Body) // one that is cut short is no answer
	return response{received.StatusCode, received.Header, body}
}

// exchange runs atServer once a request would have crossed the caller's link, and what that returns once the reply would have.
func exchange(c *Caller, atServer func() (atClient func())) {
	up, down := c.streams()
	up.Send(func() { go func() { down.Send(atServer()) }() })
}
