package protocol

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// The limits on a model's own fields in one ChunkDone.
const (
	MaxFields     = 32
	MaxFieldBytes = 4096
)

// Fields are a model's own figures, bounded and ready to join a ChunkDone.
type Fields struct {
	Values map[string]any
	// Refused names the first that was left out, for the log.
	Refused string
	// encoded is `,"name":value` for each.
	encoded []byte
}

var reservedFields = func() map[string]bool {
	names := map[string]bool{"type": true}
	for field := range reflect.TypeFor[ChunkDone]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names[name] = true
	}
	return names
}()

// BoundFields leaves out what is not JSON, is past the limits or would pose as
// one of the runtime's own fields.
func BoundFields(given map[string]any) Fields {
	var kept Fields
	if len(given) == 0 {
		return kept
	}
	kept.Values = make(map[string]any, min(len(given), MaxFields))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		key, _ := json.Marshal(name)
		value, err := json.Marshal(given[name])
		entry := fmt.Appendf(nil, ",%s:%s", key, value)
		if err != nil || reservedFields[name] || len(kept.Values) == MaxFields || len(kept.encoded)+len(entry) > MaxFieldBytes {
			if kept.Refused == "" {
				kept.Refused = name
			}
			continue
		}
		kept.Values[name], kept.encoded = given[name], append(kept.encoded, entry...)
	}
	return kept
}
