package process

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/worldtick/worldtick/core/models/process/internal/wire"
)

const maxRoutesAtOnce = 16

// sessionHeader is set by the server, which drops a client's own.
const sessionHeader = "worldtick-session"

// route hands a request to rank 0, which answers it off the model's thread.
func (m *remoteModel) route(out http.ResponseWriter, request *http.Request) {
	w := m.current.Load()
	select {
	case m.routeSlots <- struct{}{}:
		defer func() { <-m.routeSlots }()
	case <-request.Context().Done():
		http.Error(out, "the route took too long", http.StatusServiceUnavailable)
		return
	}
	// The server's max_upload_bytes applies first, and is usually less.
	body, err := io.ReadAll(http.MaxBytesReader(out, request.Body, wire.MaxPart))
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		http.Error(out, fmt.Sprintf("the request's body must be at most %d bytes", tooLarge.Limit), http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		http.Error(out, "the request's body was cut off", http.StatusBadRequest)
		return
	}
	select {
	case <-w.connected:
	default:
		http.Error(out, "the model is starting", http.StatusServiceUnavailable)
		return
	}
	in := w.openInbox()
	defer w.closeInbox(in)
	message, err := wire.Encode("http", in.id, describeRequest(request), body)
	if err != nil {
		http.Error(out, err.Error(), http.StatusBadRequest)
		return
	}
	w.leader.send(message, nil)
	select {
	case answer := <-in.messages:
		respond(out, answer)
	case <-w.ending:
		http.Error(out, "the model is restarting", http.StatusServiceUnavailable)
	case <-request.Context().Done():
		http.Error(out, "the route took too long", http.StatusServiceUnavailable)
	}
}

func describeRequest(request *http.Request) wire.Request {
	headers := map[string]string{}
	for name, values := range request.Header {
		// These carry the server's token, which the model has no use for.
		if name != "Authorization" && name != "Cookie" {
			headers[strings.ToLower(name)] = strings.Join(values, ", ")
		}
	}
	session, _ := strconv.Atoi(headers[sessionHeader])
	return wire.Request{Method: request.Method, Path: request.URL.Path, Query: request.URL.RawQuery, Headers: headers, Session: session}
}

func respond(out http.ResponseWriter, answer wire.Message) {
	var response wire.Response
	if answer.Type != "result" || answer.Decode(&response) != nil || response.Status < 200 || response.Status > 599 {
		http.Error(out, "the model's route failed; see the server's log", http.StatusInternalServerError)
		return
	}
	for name, value := range response.Headers {
		out.Header().Set(name, value)
	}
	out.WriteHeader(response.Status)
	_, _ = out.Write(answer.Attachment)
}
