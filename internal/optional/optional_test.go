package optional

import (
	"reflect"
	"testing"

	"github.com/worldtick/worldtick/core/model"
)

type everything struct {
	model.Rollout
	model.InputRater
	model.InputCounter
	model.OutputCounter
	tailor
	model.Finisher
	model.Flusher
}

func TestEverySetOfPartsComesBackOut(t *testing.T) {
	fields := reflect.TypeFor[Parts]().NumField()
	for set := range 1 << fields {
		parts := PartsOf(everything{})
		for bit := range fields {
			if set&(1<<bit) == 0 {
				reflect.ValueOf(&parts).Elem().Field(bit).SetZero()
			}
		}
		got := reflect.ValueOf(PartsOf(Combine(everything{}, parts)))
		for bit := range fields {
			if got.Field(bit).IsNil() != (set&(1<<bit) == 0) {
				t.Errorf("set %06b: %s is wrong", set, got.Type().Field(bit).Name)
			}
		}
	}
}
