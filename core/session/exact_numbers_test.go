package session_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
)

func TestAWholeNumberInAMessageIsExactOrRefused(t *testing.T) {
	const odd = "9007199254740993" // 2^53 + 1
	for message, want := range map[string]string{
		`{"type":"set","name":"count","value":` + odd + `}`: `"count":` + odd,
		`{"type":"set","name":"scale","value":` + odd + `}`: odd + " would be rounded",
		`{"type":"reset","inputs":{"id":` + odd + `}}`:      odd + " would be rounded",
	} {
		synctest.Test(t, func(t *testing.T) {
			m := newGrey()
			m.info.StartInputs = []model.StartInput{{Name: "id", Kind: model.NumberInput}}
			m.info.Input.Controls = []input.Control{{Name: "count", Kind: input.IntegerControl}, {Name: "scale", Kind: input.NumberControl}}
			c := serve(t, m, nil).join(session.Request{})
			c.Message([]byte(message))
			if pass(time.Second); len(c.with(want)) == 0 {
				t.Errorf("%s gave no %s, but %q and %q", message, want, c.with("error"), c.with("state"))
			}
		})
	}
}
