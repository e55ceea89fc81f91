package settings

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// setting is one key, with what a flag and the manual need to know of it.
type setting struct {
	key, group, help string
	fallback         reflect.Value
}

func (s setting) name() string { return strings.ReplaceAll(s.key, "_", "-") }

func (s setting) isList() bool { return s.fallback.Kind() == reflect.Slice }

func (s setting) defaultText() string {
	if s.fallback.IsZero() {
		return ""
	}
	if duration, ok := reflect.TypeAssert[time.Duration](s.fallback); ok && duration%time.Minute == 0 {
		return fmt.Sprintf("%dm", duration/time.Minute)
	}
	return fmt.Sprint(s.fallback.Interface())
}

// defaults returns every key's default value.
func defaults() map[string]reflect.Value {
	values := map[string]reflect.Value{}
	var add func(reflect.Value)
	add = func(parent reflect.Value) {
		for field, value := range parent.Fields() {
			switch key, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); {
			case option == "inline":
				add(value)
			case key != "" && key != "-" && key != "version":
				values[key] = value
			}
		}
	}
	add(reflect.ValueOf(Default()))
	return values
}

// all returns the settings in the order of the manual.
func all() []setting {
	values := defaults()
	var settings []setting
	for _, group := range groups {
		for _, entry := range group.entries {
			settings = append(settings, setting{entry.key, group.title, entry.help, values[entry.key]})
		}
	}
	return settings
}

// flag keeps its text for later, when the file and the environment have had their turn.
type flag struct {
	setting
	given []string
}

func (f *flag) Set(text string) error {
	f.given = append(f.given, text)
	return nil
}

func (f *flag) String() string { return f.defaultText() }

func (f *flag) Type() string {
	if f.fallback.Type() == reflect.TypeFor[time.Duration]() {
		return "duration"
	}
	if f.fallback.CanInt() || f.fallback.CanFloat() {
		return "number"
	}
	return f.fallback.Kind().String()
}

// text returns all that a list was given, or the last of a single value.
func (f *flag) text() string {
	if f.isList() {
		return strings.Join(f.given, ",")
	}
	return f.given[len(f.given)-1]
}

// Flags are the settings on a command line.
type Flags struct {
	file  string
	flags []*flag
	set   *pflag.FlagSet
}

// Register adds --config and a flag for each setting. The worker's command has none: it follows "--".
func Register(set *pflag.FlagSet) *Flags {
	f := &Flags{set: set}
	set.SortFlags = false
	set.StringVar(&f.file, "config", "", "read settings from this YAML `FILE`")
	for _, setting := range all() {
		if setting.key == "worker" {
			continue
		}
		added := &flag{setting: setting}
		f.flags = append(f.flags, added)
		registered := set.VarPF(added, setting.name(), "", setting.help)
		if setting.fallback.Kind() == reflect.Bool {
			registered.NoOptDefVal = "true"
		}
	}
	return f
}

// Usage lists the flags by group, wrapped at width.
func (f *Flags) Usage(width int) string {
	var text strings.Builder
	section := func(title string, keys []string) {
		set := pflag.NewFlagSet(title, pflag.ContinueOnError)
		set.SortFlags = false
		for _, key := range keys {
			if flag := f.set.Lookup(setting{key: key}.name()); flag != nil {
				set.AddFlag(flag)
			}
		}
		fmt.Fprintf(&text, "\n%s:\n%s", title, set.FlagUsagesWrapped(width))
	}
	section("Common flags", append(slices.Clip(common), "config", "help"))
	for _, group := range groups {
		var keys []string
		for _, entry := range group.entries {
			if !slices.Contains(common, entry.key) {
				keys = append(keys, entry.key)
			}
		}
		section(group.title, keys)
	}
	return text.String()
}
