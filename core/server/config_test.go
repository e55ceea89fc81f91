package server

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/worldtick/worldtick/internal/server"
)

func tags(t reflect.Type) (list []string) {
	for field := range t.Fields() {
		list = append(list, field.Name+" "+string(field.Tag))
		if field.Type.Kind() == reflect.Struct {
			list = append(list, tags(field.Type)...)
		}
	}
	return list
}

func TestConfigIsTheServersOwn(t *testing.T) {
	if diff := cmp.Diff(tags(reflect.TypeFor[server.Config]()), tags(reflect.TypeFor[Config]())); diff != "" {
		t.Fatalf("the fields differ (-internal +public):\n%s", diff)
	}
	config, want := DefaultConfig(), server.DefaultConfig()
	config.Token, config.Media.Port, config.Session.MaxWaiting = "secret", 70000, 5
	want.Token, want.Media.Port, want.Session.MaxWaiting = "secret", 70000, 5
	if diff := cmp.Diff(want, config.internal()); diff != "" || config.Validate() == nil || config.Media.Validate() == nil || !config.HasToken() {
		t.Errorf("the settings did not arrive: %s", diff)
	}
}
