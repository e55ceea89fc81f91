package scenario

import (
	"bytes"
	"encoding"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

var update = flag.Bool("update", false, "rewrite docs/scenario.schema.json")

var schemaPath = filepath.Join(needs.Root(), "docs", "scenario.schema.json")

type object = map[string]any

func textOrZero(pattern string) object {
	return object{"type": []string{"string", "integer"}, "pattern": pattern, "minimum": 0, "maximum": 0}
}

func expectationPattern() string {
	names := func(metrics []Metric) string {
		var quoted []string
		for _, metric := range metrics {
			quoted = append(quoted, regexp.QuoteMeta(metric.Name))
		}
		return strings.Join(quoted, "|")
	}
	return fmt.Sprintf(`^(server\.(%s)|[^.]+\.(%s)) *(%s) *[^ ]`, names(ServerMetrics), names(ClientMetrics), strings.Join(ops, "|"))
}

// scalarSchemas give the usual spelling of each value. The parser takes more.
var scalarSchemas = map[reflect.Type]object{
	reflect.TypeFor[time.Duration](): textOrZero(`^(0|([0-9.]+ ?(ns|us|µs|ms|s|m|min|h) ?)+)$`),
	reflect.TypeFor[Percent]():       textOrZero(`^[0-9.]+ ?%$`),
	reflect.TypeFor[Bitrate]():       {"type": "string", "pattern": `^[0-9.]+ ?[kKMG]?(bit|bit/s|bps)$`},
	reflect.TypeFor[media.Size]():    {"type": "string", "pattern": `^[0-9]+ ?[x×] ?[0-9]+$`},
	reflect.TypeFor[timeline.Rate](): {"type": []string{"number", "string"}, "exclusiveMinimum": 0, "pattern": `^[0-9.]+(/[0-9]+)?$`},
	reflect.TypeFor[Expectation]():   {"type": "string", "pattern": expectationPattern()},
	reflect.TypeFor[Fidelity]():      {"enum": Full.Choices()},
	reflect.TypeFor[Transport]():     {"enum": WebRTC.Choices()},
	reflect.TypeFor[Quirk]():         {"enum": NoRTX.Choices()},
	reflect.TypeFor[Verb]():          {"enum": Connect.Choices()},
	reflect.TypeFor[input.Policy]():  {"enum": policies},
	reflect.TypeFor[tensor.DType]():  {"enum": []tensor.DType{tensor.Uint8, tensor.Float16, tensor.BFloat16, tensor.Float32}},
	reflect.TypeFor[tensor.Layout](): {"enum": []tensor.Layout{tensor.TCHW, tensor.THWC, tensor.BTCHW, tensor.BCTHW, tensor.BVTCHW}},
}

var sectionOf = map[reflect.Type]string{
	reflect.TypeFor[Scenario](): "Top level", reflect.TypeFor[Server](): "Server", reflect.TypeFor[Model](): "Model",
	reflect.TypeFor[Client](): "Client", reflect.TypeFor[Link](): "Link", reflect.TypeFor[LinkChange](): "Link", reflect.TypeFor[OneWay](): "Link",
	reflect.TypeFor[Action](): "Script line", reflect.TypeFor[ServerAction](): "Server script", reflect.TypeFor[Network](): "Server network",
}

// schemaWriter takes keys and types from the parser's structs, and descriptions from the manual.
type schemaWriter struct {
	t               *testing.T
	manual          manual
	section, prefix string
}

func (w schemaWriter) schema(value reflect.Value) object {
	t := value.Type()
	if known, ok := scalarSchemas[t]; ok {
		return maps.Clone(known)
	}
	if strings.HasPrefix(t.Name(), "Recorded") {
		return object{"type": "object"} // only the recorder writes these
	}
	if _, ok := reflect.New(t).Interface().(encoding.TextUnmarshaler); ok {
		w.t.Errorf("add %v to scalarSchemas", t)
	}
	switch kind := t.Kind(); {
	case kind == reflect.Struct:
		schema := object{"type": []string{"object", "null"}, "additionalProperties": false, "properties": object{}}
		w.addKeys(schema, value)
		return schema
	case kind == reflect.Pointer:
		return w.schema(reflect.Zero(t.Elem()))
	case t == reflect.TypeFor[[]Client]():
		return object{"type": "object", "additionalProperties": w.schema(reflect.ValueOf(NewClient("")))}
	case kind == reflect.Map:
		return object{"type": "object", "additionalProperties": w.schema(reflect.Zero(t.Elem()))}
	case kind == reflect.Slice:
		return object{"type": "array", "items": w.schema(reflect.Zero(t.Elem()))}
	case kind == reflect.Bool:
		return object{"type": "boolean"}
	case kind == reflect.String:
		return object{"type": []string{"string", "number", "boolean"}}
	case value.CanFloat():
		return object{"type": "number"}
	}
	return object{"type": "integer"}
}

func (w schemaWriter) addKeys(schema object, value reflect.Value) {
	if section, ok := sectionOf[value.Type()]; ok {
		w.section, w.prefix = section, ""
	}
	properties := schema["properties"].(object)
	if presetter, ok := reflect.New(value.Type()).Interface().(strictyaml.Presetter); ok {
		properties["preset"] = object{"enum": presetter.Presets(), "description": "Applied first. Other keys change it"}
	}
	for field, inner := range value.Fields() {
		name, option, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if option == "inline" {
			w.addKeys(schema, inner)
		}
		if name == "" || name == "-" {
			continue
		}
		property := schemaWriter{w.t, w.manual, w.section, w.prefix + name + "."}.schema(inner)
		if choices := field.Tag.Get("choices"); choices != "" {
			property = object{"enum": strings.Split(choices, ",")}
		}
		property["description"] = w.describe(name, value)
		properties[name] = property
		if option == "required" {
			required, _ := schema["required"].([]string)
			schema["required"] = append(required, name)
		}
	}
}

var markdownLink = regexp.MustCompile(`\[([^]]+)]\([^)]+\)`)

// describe returns a key's meaning, and checks the default that the manual gives it.
func (w schemaWriter) describe(name string, parent reflect.Value) string {
	row := w.manual[w.section][w.prefix+name]
	for _, rule := range verbRules {
		if verbRow := w.manual[w.section][string(rule.verb)]; row == nil && verbRow != nil && strings.Contains(verbRow[1], "`"+name+"`") {
			return "For " + string(rule.verb) + ": " + verbRow[2]
		}
	}
	if row == nil {
		w.t.Errorf("docs/reference/scenarios.md lacks the key %s under %q", w.prefix+name, w.section)
		return ""
	}
	meaning := markdownLink.ReplaceAllString(row[2], "$1")
	if row[1] == "" || parent.Type() == reflect.TypeFor[LinkChange]() || parent.Type() == reflect.TypeFor[OneWay]() {
		return meaning
	}
	changed := reflect.New(parent.Type())
	changed.Elem().Set(parent)
	if err := strictyaml.Set(changed.Interface(), name, row[1]); err != nil || !reflect.DeepEqual(changed.Elem().Interface(), parent.Interface()) {
		w.t.Errorf("docs/reference/scenarios.md gives %s the default %s, and the parser has another (%v)", name, row[1], err)
	}
	return meaning + ". Default: " + row[1]
}

func TestSchemaIsInStepWithTheParser(t *testing.T) {
	sections, _ := readManual(t)
	schema := schemaWriter{t: t, manual: sections}.schema(reflect.ValueOf(*Default()))
	schema["$schema"], schema["title"], schema["type"] = "http://json-schema.org/draft-07/schema#", "worldtick scenario", "object"
	schema["oneOf"] = []object{{"required": []string{"duration"}}, {"required": []string{"linger"}}}
	var want bytes.Buffer
	encoder := json.NewEncoder(&want)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(schema); err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile(schemaPath, want.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	published, _ := os.ReadFile(schemaPath)
	if diff := cmp.Diff(string(published), want.String()); diff != "" {
		t.Errorf("the schema is out of date; run: go test ./internal/scenario -update\n%s", diff)
	}
}

func TestSchemaAndParserAgree(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	if err != nil {
		t.Fatal(err)
	}
	_, page := readManual(t)
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(page)[1]
	valid := map[string]bool{Starter: true, everything: true, example: true, "seed: 1": false}
	for _, wrong := range [][2]string{
		{"30s", "30"}, {"loss: 3%", "loss: 3"}, {"do: tap", "do: tip"}, {"hold:", "held:"}, {"p90", "p91"},
		{"at: 2s, ", ""}, {"lte,", "5g,"}, {"4Mbit", "4"}, {"do: shutdown", "do: connect"},
	} {
		valid[strings.Replace(everything, wrong[0], wrong[1], 1)] = false
	}
	_ = filepath.WalkDir(filepath.Join(needs.Root(), "scenarios"), func(path string, _ fs.DirEntry, _ error) error {
		if text, err := os.ReadFile(path); err == nil && filepath.Ext(path) == ".yaml" {
			valid[string(text)] = true
		}
		return nil
	})
	for text, want := range valid {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		_, parserErr := Parse("f", []byte(text))
		if schemaErr := schema.Validate(document); (schemaErr == nil) != want || (parserErr == nil) != want {
			t.Errorf("%s\nshould be valid: %v\nschema: %v\nparser: %v", text, want, schemaErr, parserErr)
		}
	}
}
