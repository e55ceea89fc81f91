package server

import (
	"net/http"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/server/reply"
)

type health struct {
	Status        string `json:"status"`
	RuntimeReady  bool   `json:"runtime_ready"`
	SessionActive bool   `json:"session_active"`
	// Phase and Detail are left out while all is well, which keeps the answer that flashdreams gives.
	Phase  session.Phase `json:"phase,omitempty"`
	Detail string        `json:"detail,omitempty"`
}

// serveHealth fails only when a restart would help. A model that takes long to load is healthy.
func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	status := s.manager.Status()
	body := health{Status: "ok", RuntimeReady: isRunning(status), SessionActive: status.Active > 0}
	if !body.RuntimeReady {
		body.Phase = status.Phase
		if _, err := s.identify(r, ""); err == nil {
			body.Detail = status.Detail
		}
	}
	if status.Stuck {
		body.Status = "stuck"
		reply.JSON(w, http.StatusServiceUnavailable, body)
		return
	}
	reply.JSON(w, http.StatusOK, body)
}

type readiness struct {
	Status  string `json:"status"`
	Active  int    `json:"active"`
	Waiting int    `json:"waiting"`
	Places  int    `json:"places"`
}

// serveReadiness passes if a new player would get a place at once. With ?full=ok it
// passes on a full server too, for a probe that would otherwise cut off the line.
func (s *Server) serveReadiness(w http.ResponseWriter, r *http.Request) {
	status := s.manager.Status()
	body, code := readiness{phaseOf(status), status.Active, status.Waiting, status.Places}, http.StatusServiceUnavailable
	switch {
	case hasFreePlace(status):
		code = http.StatusOK
	case isRunning(status):
		body.Status = "full"
		if r.URL.Query().Get("full") == "ok" {
			code = http.StatusOK
		}
	}
	reply.JSON(w, code, body)
}

func isRunning(status session.Status) bool { return status.Phase == session.Ready && !status.Stuck }

func hasFreePlace(status session.Status) bool {
	return isRunning(status) && status.Active < status.Places && status.Waiting == 0
}

func phaseOf(status session.Status) string {
	if status.Stuck {
		return "stuck"
	}
	return string(status.Phase)
}

func (s *Server) notReady() *reply.Refusal {
	return reply.Refuse(reply.NotReady, "the server is not ready: it is %s; try again shortly", phaseOf(s.manager.Status()))
}
