package server

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/protocol/startinput"
	"github.com/worldtick/worldtick/internal/server/reply"
)

const (
	offerPart = "offer"
	maxFiles  = 64
	// multipartOverhead is room for the boundaries and headers of maxFiles parts.
	multipartOverhead = 64 << 10
)

// offerBody is a request for a session. Files come with the offer, not ahead of
// it, so a balancer cannot part them and no upload is left without an owner.
type offerBody struct {
	sdp         string
	resumeToken string
	inputs      map[string]model.Value
}

func mediaTypeOf(r *http.Request) string {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return mediaType
}

func hasUploads(r *http.Request) bool { return mediaTypeOf(r) == "multipart/form-data" }

// readOffer reads a JSON offer, or a multipart form with one as its first part and then files.
func (c *Config) readOffer(r *http.Request) (offerBody, error) {
	if !hasUploads(r) {
		text, err := c.readOfferText(r.Body)
		if err != nil {
			return offerBody{}, err
		}
		return parseOffer(text)
	}
	limit := int64(c.MaxOfferBytes) + int64(c.MaxUploadBytes) + multipartOverhead
	if r.ContentLength > limit {
		return offerBody{}, c.uploadTooLarge()
	}
	r.Body = http.MaxBytesReader(nil, r.Body, limit)
	parts, err := r.MultipartReader()
	if err != nil {
		return offerBody{}, unreadable(err)
	}
	first, err := parts.NextPart()
	if err != nil || first.FormName() != offerPart {
		return offerBody{}, reply.Refuse(reply.Malformed, "a multipart offer begins with a part named %q, which holds the JSON", offerPart)
	}
	text, err := c.readOfferText(first)
	if err != nil {
		return offerBody{}, err
	}
	offer, err := parseOffer(text)
	if err != nil {
		return offerBody{}, err
	}
	return offer, c.readFiles(parts, offer.inputs)
}

func (c *Config) readOfferText(body io.Reader) ([]byte, error) {
	return readAtMost(body, c.MaxOfferBytes,
		reply.Refuse(reply.OfferTooLarge, "the offer is larger than max_offer_bytes, which is %d", c.MaxOfferBytes))
}

func (c *Config) uploadTooLarge() error {
	return reply.Refuse(reply.UploadTooLarge, "the upload is larger than max_upload_bytes, which is %d", c.MaxUploadBytes)
}

func (c *Config) readFiles(parts *multipart.Reader, inputs map[string]model.Value) error {
	room := c.MaxUploadBytes
	for range maxFiles + 1 {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a body that was cut off.
			return nil
		}
		if err != nil {
			return unreadable(err)
		}
		name := part.FormName()
		if _, isRepeat := inputs[name]; isRepeat {
			return reply.Refuse(reply.BadInputs, "start input %.64q is given twice", name)
		}
		data, err := readAtMost(part, room, c.uploadTooLarge())
		if err != nil {
			return err
		}
		room -= len(data)
		inputs[name] = model.Value{File: &model.File{Name: part.FileName(), MediaType: part.Header.Get("Content-Type"), Data: data}}
	}
	return reply.Refuse(reply.BadInputs, "an offer can carry %d files at most", maxFiles)
}

func parseOffer(text []byte) (offerBody, error) {
	var wire struct {
		SDP         string         `json:"sdp"`
		Type        string         `json:"type"`
		ResumeToken string         `json:"resume_token"`
		Inputs      map[string]any `json:"inputs"`
	}
	const form = `an offer is JSON like {"type":"offer","sdp":"v=0..."}`
	err := json.Unmarshal(text, &wire)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return offerBody{}, reply.Refuse(reply.Malformed, "%s; this one has an unexpected %s at byte %d", form, wrong.Value, wrong.Offset)
	}
	switch {
	case err != nil:
		return offerBody{}, reply.Refuse(reply.Malformed, "%s; this is not JSON: %v", form, err)
	case wire.Type != "offer":
		return offerBody{}, reply.Refuse(reply.Malformed, "%s; this one has the type %.64q", form, wire.Type)
	case wire.SDP == "":
		return offerBody{}, reply.Refuse(reply.Malformed, "%s; this one has no sdp", form)
	}
	inputs, err := startinput.FromJSON(wire.Inputs)
	if err != nil {
		return offerBody{}, reply.Refuse(reply.BadInputs, "%v", err)
	}
	return offerBody{wire.SDP, wire.ResumeToken, inputs}, nil
}

func readAtMost(body io.Reader, limit int, tooLarge error) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, int64(limit)+1))
	if len(data) > limit {
		return nil, tooLarge
	}
	if err != nil {
		return nil, unreadable(err)
	}
	return data, nil
}

func unreadable(err error) error {
	return reply.Refuse(reply.Malformed, "the request's body could not be read: %.200s", err)
}
