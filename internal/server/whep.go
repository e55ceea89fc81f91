package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/worldtick/worldtick/internal/server/reply"
)

const (
	sdpMediaType  = "application/sdp"
	spectatorPath = "/whep/spectators/"
	oldestSession = 0
)

// sessionIDs is the key that turns sessions' numbers into names that cannot be
// guessed, and that mean nothing to another server.
type sessionIDs [16]byte

func (key *sessionIDs) of(session int) string {
	number := strconv.Itoa(session)
	mac := hmac.New(sha256.New, key[:])
	mac.Write([]byte(number))
	return fmt.Sprintf("%s-%x", number, mac.Sum(nil)[:12])
}

func (key *sessionIDs) parse(id string) (session int, ok bool) {
	number, _, _ := strings.Cut(id, "-")
	session, err := strconv.Atoi(number)
	return session, err == nil && hmac.Equal([]byte(id), []byte(key.of(session)))
}

func (s *Server) serveSpectator(w http.ResponseWriter, r *http.Request) error {
	if mediaTypeOf(r) != sdpMediaType {
		return reply.Refuse(reply.WrongMediaType, "a WHEP offer is plain SDP, with the Content-Type %s", sdpMediaType)
	}
	sdp, err := s.config.readOfferText(r.Body)
	if err != nil {
		return err
	}
	watched, err := s.watchedSession(r.PathValue("session"))
	if err != nil {
		return err
	}
	answer, name, err := s.media.Watch(r.Context(), mediaOffer(r, string(sdp)), watched)
	if err != nil {
		return s.refusalFor(err)
	}
	// The query is how a balancer finds this server again.
	resource := url.URL{Path: spectatorPath + name, RawQuery: r.URL.Query().Encode()}
	w.Header().Set("Location", resource.String())
	w.Header().Set("Content-Type", sdpMediaType)
	s.addICEServerLinks(w.Header())
	w.WriteHeader(http.StatusCreated)
	_, _ = io.WriteString(w, answer.SDP)
	return nil
}

func (s *Server) watchedSession(id string) (int, error) {
	if id == "" && s.config.PrivateSessions {
		return 0, reply.Refuse(reply.NotFound, "sessions on this server are private; ask a player for the spectator link")
	}
	if id == "" {
		return oldestSession, nil
	}
	session, ok := s.sessionIDs.parse(id)
	if !ok {
		return 0, reply.Refuse(reply.UnknownSession, "this server has had no session %.64q", id)
	}
	return session, nil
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

func (s *Server) stopSpectator(w http.ResponseWriter, r *http.Request) error {
	if !s.media.StopWatching(r.PathValue("name")) {
		return reply.Refuse(reply.NotFound, "there is no such spectator")
	}
	w.WriteHeader(http.StatusOK)
	return nil
}
