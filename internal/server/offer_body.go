package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/protocol/startinput"
	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/server/upload"
)

const (
	offerPart = "offer"
	// multipartOverhead is room for the boundaries and headers of upload.MaxFiles parts.
	multipartOverhead = 64 << 10
	offerForm         = `an offer is JSON like {"type":"offer","sdp":"v=0..."}`
)

// offer is a request for a session. Files come with the offer, not ahead of
// it, so a balancer cannot part them and no upload is left without an owner.
type offer struct {
	kind, sdp               string
	resumeToken, placeToken string
	seed                    *uint64
	inputs                  map[string]model.Value
	files                   *upload.Files
}

func (c *Config) newOffer() *offer {
	return &offer{files: &upload.Files{MaxBytes: c.MaxUploadBytes, MaxPixels: c.MaxImagePixels}}
}

func (o *offer) handOverFiles() *upload.Files {
	files := o.files
	o.files = &upload.Files{}
	return files
}

// discard frees the files, unless they were handed over.
func (o *offer) discard() { o.files.Close() }

func (o *offer) addFile(input string, file *model.File, content io.Reader) error {
	if _, isRepeat := o.inputs[input]; isRepeat {
		return reply.Refuse(reply.BadInputs, "start input %.64q is given twice", input)
	}
	o.inputs[input] = model.Value{File: file}
	return o.files.Add(input, file, content)
}

// parse reads the JSON of an offer, or of a WebSocket's hello. The form says what it should look like.
func (o *offer) parse(text []byte, form string) error {
	var wire struct {
		SDP         string         `json:"sdp"`
		Type        string         `json:"type"`
		ResumeToken string         `json:"resume_token"`
		PlaceToken  string         `json:"place_token"`
		Seed        *float64       `json:"seed"`
		Inputs      map[string]any `json:"inputs"`
	}
	err := json.Unmarshal(text, new(json.RawMessage))
	if err != nil {
		return reply.Refuse(reply.Malformed, "%s; this is not JSON: %v", form, err)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber() // so that a whole number that a float64 would round can be refused
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](decoder.Decode(&wire)); ok {
		return reply.Refuse(reply.Malformed, "%s; this one has an unexpected %.64s at byte %d", form, wrong.Value, wrong.Offset)
	}
	if wire.Seed != nil {
		if *wire.Seed < 0 || *wire.Seed >= 1<<32 || *wire.Seed != float64(uint64(*wire.Seed)) {
			return reply.Refuse(reply.BadInputs, "the seed is %v; it must be a whole number from 0 to 4294967295", *wire.Seed)
		}
		o.seed = new(uint64(*wire.Seed))
	}
	o.kind, o.sdp, o.resumeToken, o.placeToken = wire.Type, wire.SDP, wire.ResumeToken, wire.PlaceToken
	if o.inputs, err = startinput.FromJSON(wire.Inputs); err != nil {
		return reply.Refuse(reply.BadInputs, "%v", err)
	}
	return nil
}

func mediaTypeOf(r *http.Request) string {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return mediaType
}

// readOffer reads a JSON offer, or a multipart form with one as its first part and then files.
func (c *Config) readOffer(r *http.Request, body io.Reader, into *offer) error {
	mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != "multipart/form-data" {
		return c.readOfferJSON(body, into)
	}
	limit := int64(c.MaxOfferBytes) + int64(c.MaxUploadBytes) + multipartOverhead
	if r.ContentLength > limit {
		return upload.TooLarge(c.MaxUploadBytes)
	}
	if parameters["boundary"] == "" {
		return upload.Unreadable(http.ErrMissingBoundary)
	}
	parts := multipart.NewReader(io.LimitReader(body, limit), parameters["boundary"])
	first, err := parts.NextPart()
	if err != nil || first.FormName() != offerPart {
		return reply.Refuse(reply.Malformed, "a multipart offer begins with a part named %q, which holds the JSON", offerPart)
	}
	if err := c.readOfferJSON(first, into); err != nil {
		return err
	}
	for {
		part, err := parts.NextPart()
		if err == io.EOF { // A wrapped EOF is a body that was cut off.
			return nil
		}
		if err != nil {
			return upload.Unreadable(err)
		}
		if err := into.addFile(part.FormName(), &model.File{Name: part.FileName(), MediaType: part.Header.Get("Content-Type")}, part); err != nil {
			return err
		}
	}
}

func (c *Config) readOfferJSON(body io.Reader, into *offer) error {
	text, err := c.readOfferText(body)
	if err != nil {
		return err
	}
	switch err := into.parse(text, offerForm); {
	case err != nil:
		return err
	case into.kind != "offer":
		return reply.Refuse(reply.Malformed, "%s; this one has the type %.64q", offerForm, into.kind)
	case into.sdp == "":
		return reply.Refuse(reply.Malformed, "%s; this one has no sdp", offerForm)
	}
	return nil
}

func (c *Config) readOfferText(body io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(body, int64(c.MaxOfferBytes)+1))
	if len(text) > c.MaxOfferBytes {
		return nil, c.offerTooLarge()
	}
	if err != nil {
		return nil, upload.Unreadable(err)
	}
	return text, nil
}

func (c *Config) offerTooLarge() error {
	return reply.Refuse(reply.OfferTooLarge, "the offer is larger than max_offer_bytes, which is %d", c.MaxOfferBytes)
}
