package server

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

const (
	sdpMediaType  = "application/sdp"
	spectatorPath = "/whep/spectators/"
)

func (s *Server) serveSpectator(w http.ResponseWriter, r *http.Request, c caller) error {
	if mediaTypeOf(r) != sdpMediaType {
		return reply.Refuse(reply.WrongMediaType, "a WHEP offer is plain SDP, with the Content-Type %s", sdpMediaType)
	}
	body := s.inTurn(r, c, r.Body, func() { stopReading(w) })
	defer body.Close()
	sdp, err := s.config.readOfferText(body)
	if err != nil {
		return err
	}
	body.Keep()
	var answer rtc.Answer
	var name string
	err = s.watch(c, r.PathValue("session"), func(session int) (hangUp func(string), err error) {
		answer, name, err = s.media.Watch(r.Context(), mediaOffer(r, string(sdp)), session)
		return func(string) { s.media.StopWatching(name) }, err
	})
	if err != nil {
		return err
	}
	w.Header().Set("Location", spectatorURL(r, name))
	w.Header().Set("Content-Type", sdpMediaType)
	s.addICEServerLinks(w.Header())
	w.WriteHeader(http.StatusCreated)
	_, _ = io.WriteString(w, answer.SDP)
	return nil
}

func spectatorURL(r *http.Request, name string) string {
	// The query is how a balancer finds this server again.
	resource := url.URL{Path: spectatorPath + name, RawQuery: r.URL.Query().Encode()}
	if prefixOf(r) != "" {
		resource.Path = strings.TrimPrefix(resource.Path, strings.TrimSuffix(path.Dir(r.URL.Path), "/")+"/")
	}
	return resource.String()
}

// serveWHEPOptions needs no credentials, as a browser's preflight has none. TURN credentials do.
func (s *Server) serveWHEPOptions(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Allow", "OPTIONS, POST")
	w.Header().Set("Accept-Post", sdpMediaType)
	if c, err := s.identify(r, ""); err == nil && c.mayWatch() {
		s.addICEServerLinks(w.Header())
	}
	w.WriteHeader(http.StatusOK)
}

func (s *Server) addICEServerLinks(header http.Header) {
	for _, server := range s.media.ICEServers() {
		for _, address := range server.URLs {
			link := fmt.Sprintf(`<%s>; rel="ice-server"`, address)
			if server.Username != "" {
				link += fmt.Sprintf("; username=%q; credential=%q", server.Username, server.Credential)
			}
			header.Add("Link", link)
		}
	}
}

func (s *Server) stopSpectator(w http.ResponseWriter, r *http.Request, _ caller) error {
	if !s.media.StopWatching(r.PathValue("name")) {
		return reply.Refuse(reply.NotFound, "there is no such spectator")
	}
	w.WriteHeader(http.StatusOK)
	return nil
}
