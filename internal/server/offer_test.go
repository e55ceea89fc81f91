package server

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/server/reply"
)

const (
	plainOffer = `{"type":"offer","sdp":"v=0","inputs":{"prompt":"a <b>","seed":7}}`
	formType   = "multipart/form-data; boundary=B"
)

// form joins pairs of a part's name and its content.
func form(pairs ...string) (body string) {
	for i := 0; i < len(pairs); i += 2 {
		body += "--B\r\nContent-Disposition: form-data; name=\"" + pairs[i] + "\"; filename=\"../a.png\"\r\n" +
			"Content-Type: image/png\r\n\r\n" + pairs[i+1] + "\r\n"
	}
	return body + "--B--\r\n"
}

func read(contentType, body string) (*offer, error) {
	config := Config{MaxOfferBytes: 100, MaxUploadBytes: 10}
	request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
	request.Header.Set("Content-Type", contentType)
	offer := config.newOffer()
	defer offer.discard()
	if err := config.readOffer(request, request.Body, offer); err != nil {
		return nil, err
	}
	return offer, offer.files.Load()
}

func TestAnOfferCarriesItsInputs(t *testing.T) {
	offer, err := read(formType, form("offer", plainOffer, "image", "0123456789"))
	want := map[string]model.Value{
		"prompt": {Text: "a <b>"}, "seed": {Number: 7},
		"image": {File: &model.File{Name: "a.png", MediaType: "image/png", Data: []byte("0123456789")}},
	}
	if diff := cmp.Diff(want, offer.inputs); err != nil || offer.sdp != "v=0" || diff != "" {
		t.Errorf("%v %s", err, diff)
	}
}

func TestBadOffersAreRefusedByName(t *testing.T) {
	whole := form("offer", plainOffer, "image", "01234")
	for _, c := range []struct {
		contentType, body string
		code              reply.Code
		says              string
	}{
		{"", "", reply.Malformed, "not JSON"},
		{"", plainOffer + "x", reply.Malformed, "not JSON"},
		{"", "[]", reply.Malformed, "unexpected array"},
		{"", `{"type":"offer","sdp":5}`, reply.Malformed, "unexpected number"},
		{"", `{"type":"answer","sdp":"v=0"}`, reply.Malformed, `"answer"`},
		{"", `{"type":"offer"}`, reply.Malformed, "no sdp"},
		{"", `{"type":"offer","sdp":"v=0","inputs":{"a":true}}`, reply.BadInputs, `"a"`},
		{"", `{"type":"offer","sdp":"v=0","inputs":{"a":9007199254740993}}`, reply.BadInputs, "would be rounded"},
		{"", strings.Repeat(" ", 101), reply.OfferTooLarge, "max_offer_bytes"},
		{"multipart/form-data", whole, reply.Malformed, "boundary"},
		{formType, form("image", "x", "offer", plainOffer), reply.Malformed, "begins with"},
		{formType, form("offer", strings.Repeat(" ", 101)), reply.OfferTooLarge, "max_offer_bytes"},
		{formType, form("offer", plainOffer, "a", "012345", "b", "01234"), reply.UploadTooLarge, "max_upload_bytes"},
		{formType, form("offer", plainOffer, "a", strings.Repeat("x", 1<<17)), reply.UploadTooLarge, "max_upload_bytes"},
		{formType, form("offer", plainOffer, "seed", "1"), reply.BadInputs, "twice"},
		{formType, whole[:len(whole)-11], reply.Malformed, "could not be read"},
	} {
		if _, err := read(c.contentType, c.body); err == nil || reply.Of(err).Code != c.code || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%.80q gave %v, want %s and %q", c.body, err, c.code, c.says)
		}
	}
}

func FuzzReadOffer(f *testing.F) {
	f.Add("application/json", plainOffer)
	f.Add(formType, form("offer", plainOffer, "image", "01234"))
	f.Fuzz(func(t *testing.T, contentType, body string) {
		offer, err := read(contentType, body)
		if err != nil {
			if status := reply.Of(err).Status; status >= 500 {
				t.Errorf("bad input is answered %d: %v", status, err)
			}
			return
		}
		uploaded := 0
		for _, value := range offer.inputs {
			if value.File != nil {
				uploaded += len(value.File.Data)
			}
		}
		if offer.sdp == "" || uploaded > 10 {
			t.Errorf("accepted %+v", offer)
		}
	})
}

func FuzzSessionID(f *testing.F) {
	key, otherServer := sessionIDs{1}, sessionIDs{2}
	for _, id := range []string{key.of(7), otherServer.of(7), "7", "7-", "0" + key.of(7), "+" + key.of(7)} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		if session, ok := key.parse(id); ok != (id == key.of(7)) || ok && session != 7 {
			t.Errorf("%q is taken as %d, %v", id, session, ok)
		}
	})
}
