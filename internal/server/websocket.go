package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/server/slots"
	"github.com/worldtick/worldtick/internal/server/upload"
	"github.com/worldtick/worldtick/internal/stream"
	"github.com/worldtick/worldtick/internal/transport/ws"
)

const helloForm = `a hello is JSON like {"type":"hello","inputs":{}}`

// serveSocket checks credentials after the upgrade, because a browser can neither
// set a WebSocket's headers nor read the status with which it was refused.
func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	socket, err := s.sockets.Accept(w, r)
	if err != nil {
		return
	}
	role := player
	hello, c, err := s.readHello(r, socket)
	switch {
	case err != nil:
	case hello.Watch != nil:
		role, err = spectator, s.watch(c, *hello.Watch, socket.Watch)
	default:
		err = s.playOver(socket, r, c, hello)
	}
	if refusal := s.count(role, r, err); refusal != nil {
		socket.Refuse(refusal.Status, refusal)
		return
	}
	slots.Exempt(r)
}

func (s *Server) readHello(r *http.Request, socket *ws.Socket) (ws.Hello, caller, error) {
	ctx, cancel := s.clock.WithTimeout(r.Context(), s.config.HeaderTimeout)
	defer cancel()
	hello, err := socket.ReadHello(ctx, s.config.MaxOfferBytes)
	switch {
	case errors.Is(err, ws.ErrHelloTooLarge):
		return hello, caller{}, s.config.offerTooLarge()
	case errors.Is(err, context.DeadlineExceeded):
		return hello, caller{}, reply.Refuse(reply.Malformed, "no hello came within header_timeout; %s", helloForm)
	case err != nil:
		return hello, caller{}, reply.Refuse(reply.Malformed, "%.300s", err)
	}
	c, err := s.identify(r, hello.Token)
	return hello, c, err
}

func (s *Server) playOver(socket *ws.Socket, r *http.Request, c caller, hello ws.Hello) error {
	if !c.mayPlay() {
		return errOnlyWatch
	}
	offer := s.config.newOffer()
	defer offer.discard()
	if err := offer.parse(hello.JSON, helloForm); err != nil {
		return err
	}
	if err := s.readUploads(socket, r, c, hello.Files, offer); err != nil {
		return err
	}
	return socket.Play(func(transport session.Transport) (stream.Session, any, error) {
		return s.admit(r, c, offer, transport)
	})
}

func (s *Server) readUploads(socket *ws.Socket, r *http.Request, c caller, files []ws.File, into *offer) error {
	total := 0
	for _, file := range files {
		if total += file.Size; total > s.config.MaxUploadBytes {
			return upload.TooLarge(s.config.MaxUploadBytes)
		}
	}
	ctx, cancel := s.clock.WithTimeout(r.Context(), s.config.RequestTimeout)
	defer cancel()
	body := s.inTurn(r, c, socket.Uploads(ctx), cancel)
	defer body.Close()
	for _, file := range files {
		if err := into.addFile(file.Input, &model.File{Name: baseName(file.Name), MediaType: file.MediaType}, io.LimitReader(body, int64(file.Size))); err != nil {
			return err
		}
	}
	return nil
}

// baseName drops a file's folders, as a multipart form does, since a model may save it under its name.
func baseName(name string) string {
	if name == "" {
		return ""
	}
	return path.Base(name)
}
