// Package reply writes the server's JSON answers.
package reply

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// Code says, for a program, why a request was refused.
type Code string

// The codes. docs/reference/protocol.md explains each.
const (
	Malformed      Code = "malformed"
	BadInputs      Code = "bad_inputs"
	Unauthorized   Code = "unauthorized"
	Forbidden      Code = "forbidden"
	WrongHost      Code = "wrong_host"
	WrongOrigin    Code = "wrong_origin"
	NotFound       Code = "not_found"
	UnknownResume  Code = "unknown_resume"
	UnknownSession Code = "unknown_session"
	Full           Code = "full"
	OfferTooLarge  Code = "offer_too_large"
	UploadTooLarge Code = "upload_too_large"
	ImageTooLarge  Code = "image_too_large"
	VisitorLimit   Code = "visitor_limit"
	WrongMediaType Code = "wrong_media_type"
	Failed         Code = "failed"
	NotReady       Code = "not_ready"
)

var statuses = map[Code]int{
	Malformed:      http.StatusBadRequest,
	BadInputs:      http.StatusBadRequest,
	Unauthorized:   http.StatusUnauthorized,
	Forbidden:      http.StatusForbidden,
	WrongHost:      http.StatusForbidden,
	WrongOrigin:    http.StatusForbidden,
	NotFound:       http.StatusNotFound,
	UnknownResume:  http.StatusNotFound,
	UnknownSession: http.StatusNotFound,
	Full:           http.StatusConflict,
	OfferTooLarge:  http.StatusRequestEntityTooLarge,
	UploadTooLarge: http.StatusRequestEntityTooLarge,
	ImageTooLarge:  http.StatusRequestEntityTooLarge,
	VisitorLimit:   http.StatusTooManyRequests,
	WrongMediaType: http.StatusUnsupportedMediaType,
	Failed:         http.StatusInternalServerError,
	NotReady:       http.StatusServiceUnavailable,
}

// Refusal is an error that knows its answer.
type Refusal struct {
	Status  int    `json:"-"`
	Code    Code   `json:"code"`
	Message string `json:"error"`
	// Reason is why the session that a spectator asks for was closed.
	Reason string `json:"reason,omitempty"`
}

func (r *Refusal) Error() string { return r.Message }

// Refuse returns a Refusal with its code's usual status.
func Refuse(code Code, format string, args ...any) *Refusal {
	return &Refusal{Status: statuses[code], Code: code, Message: fmt.Sprintf(format, args...)}
}

// Of returns the Refusal in an error. Any other error is the server's own failure.
func Of(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	return Refuse(Failed, "%v", err)
}

// Error answers with an error.
func Error(w http.ResponseWriter, err error) {
	refusal := Of(err)
	if refusal.Code == Unauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="worldtick"`)
	}
	JSON(w, refusal.Status, refusal)
}

// JSON answers with a value that is never cached.
func JSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	// An error here means that the client has gone.
	_ = json.NewEncoder(w).Encode(value)
}
