// Package settings gathers what `worldtick serve` is told. Each setting has
// one key, and can come from a YAML file, the environment or a flag; each of
// those overrides the one before.
package settings

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"github.com/worldtick/worldtick/core/models/process"
	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/server"
)

const (
	fileVersion  = 1
	maxFileBytes = 1 << 20
	envPrefix    = "WORLDTICK_"
	// TokenVariable holds the token itself. It has no flag, which any user of the machine could read.
	TokenVariable  = envPrefix + "TOKEN"
	configVariable = envPrefix + "CONFIG"
)

// Settings are the server's configuration, and what the command puts around it.
type Settings struct {
	Version int `yaml:"version"`
	// File is the configuration file that was read, if any.
	File   string
	Server server.Config `yaml:",inline"`

	Model           string        `yaml:"model"`
	ModelOptions    []string      `yaml:"model_opt"`
	Backend         string        `yaml:"backend" choices:"cpu,cuda"`
	Worker          []string      `yaml:"worker"`
	Workers         int           `yaml:"workers"`
	Devices         []string      `yaml:"devices"`
	Reload          bool          `yaml:"reload"`
	LivenessTimeout time.Duration `yaml:"liveness_timeout"`

	Profile   string `yaml:"profile"`
	Record    string `yaml:"record"`
	LogFormat string `yaml:"log_format" choices:"text,json"`
	LogLevel  string `yaml:"log_level" choices:"debug,info,warn,error"`
	Pprof     bool   `yaml:"pprof"`
}

// Default returns the settings of `worldtick serve` alone.
func Default() Settings {
	return Settings{
		Version: fileVersion, Server: server.DefaultConfig(), Backend: "cpu",
		LivenessTimeout: process.DefaultLivenessTimeout, LogFormat: "text", LogLevel: "info",
	}
}

// Logger returns the logger that the settings ask for.
func (s *Settings) Logger(out io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(s.LogLevel)) // Its choices are all levels.
	options := &slog.HandlerOptions{Level: level}
	if s.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}

func variableOf(key string) string { return envPrefix + strings.ToUpper(key) }

// loader applies the layers, and remembers which one gave each setting.
type loader struct {
	Settings
	file   *strictyaml.Source
	origin map[string]string
}

// Load returns the checked settings, given the environment as KEY=VALUE and the worker's command, if any.
func (f *Flags) Load(environ, worker []string) (Settings, error) {
	env := map[string]string{}
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, envPrefix) && value != "" {
			env[name] = value
		}
	}
	l := loader{Settings: Default(), origin: map[string]string{}}
	if l.File = f.file; l.File == "" {
		l.File = env[configVariable]
	}
	if err := l.readFile(); err != nil {
		return Settings{}, err
	}
	if err := l.readEnvironment(env); err != nil {
		return Settings{}, err
	}
	if err := l.readFlags(f, worker); err != nil {
		return Settings{}, err
	}
	l.chooseModel()
	return l.Settings, l.locate(l.validate())
}

func (l *loader) readFile() (err error) {
	if l.File == "" {
		return nil
	}
	if l.file, err = strictyaml.ReadFile(l.File, maxFileBytes, &l.Settings); err != nil {
		return err
	}
	if l.Version != fileVersion {
		return l.file.Errorf("version", "this worldtick reads version %d, not %d", fileVersion, l.Version)
	}
	return nil
}

func (l *loader) readEnvironment(env map[string]string) error {
	if token, ok := env[TokenVariable]; ok {
		l.Server.Token, l.Server.TokenFile = token, ""
	}
	variables := []string{TokenVariable, configVariable}
	for _, setting := range all() {
		name := variableOf(setting.key)
		variables = append(variables, name)
		if value, ok := env[name]; ok {
			if err := l.set(setting, value, name); err != nil {
				return err
			}
		}
	}
	// Other programs have variables with the prefix too, so only a near miss is an error.
	for _, name := range slices.Sorted(maps.Keys(env)) {
		near := slices.IndexFunc(variables, func(known string) bool { return levenshtein.ComputeDistance(name, known) == 1 })
		if near >= 0 && !slices.Contains(variables, name) {
			return fmt.Errorf("%s is not a setting; did you mean %s?", name, variables[near])
		}
	}
	return nil
}

func (l *loader) readFlags(f *Flags, worker []string) error {
	for _, flag := range f.flags {
		if len(flag.given) == 0 {
			continue
		}
		if flag.key == "token_file" {
			// As from "$TOKEN_FILE" when that is not set. It must not switch the token off.
			if flag.text() == "" {
				return errors.New("--token-file is empty; give the path of the file that holds the token")
			}
			l.Server.Token = ""
		}
		if flag.key == "model_opt" {
			// Each adds to those of the file, and its commas are its own.
			l.ModelOptions, l.origin[flag.key] = append(l.ModelOptions, flag.given...), "--model-opt"
		} else if err := l.set(flag.setting, flag.text(), "--"+flag.name()); err != nil {
			return err
		}
	}
	if len(worker) > 0 {
		l.Worker, l.origin["worker"] = worker, "--"
	}
	return nil
}

// layer is 0 for the file or a default, 1 for the environment and 2 for the command line.
func (l *loader) layer(key string) int {
	switch origin := l.origin[key]; {
	case origin == "":
		return 0
	case strings.HasPrefix(origin, envPrefix):
		return 1
	}
	return 2
}

// chooseModel lets a worker override a built-in model of an earlier layer, and the other way round.
func (l *loader) chooseModel() {
	if l.layer("model") > l.layer("worker") {
		l.Worker = nil
	} else if l.layer("worker") > max(l.layer("model"), l.layer("model_opt")) {
		l.Model, l.ModelOptions = "", nil
	}
}

func (l *loader) set(s setting, value, origin string) error {
	l.origin[s.key] = origin
	if s.isList() && !strings.HasPrefix(value, "[") {
		// Without brackets the items are plain text, in which YAML's signs mean nothing.
		items := strings.FieldsFunc(value, func(char rune) bool { return char == ',' })
		for i, item := range items {
			items[i] = strconv.Quote(strings.TrimSpace(item))
		}
		value = strings.Join(items, ",")
	}
	err := strictyaml.Set(&l.Settings, s.key, value)
	if located, ok := errors.AsType[*strictyaml.Error](err); ok {
		return fmt.Errorf("%s: %w", origin, located.Err)
	}
	return err
}

func (l *loader) validate() error {
	switch hasWorker := len(l.Worker) > 0; {
	case hasWorker && (l.Model != "" || len(l.ModelOptions) > 0):
		return errors.New("--model and --model-opt are for built-in models; a worker takes its options in its own command")
	case hasWorker && l.Backend != "cpu":
		return errors.New("backend is for built-in models; a worker chooses its own device")
	case len(l.Worker) == 1 && strings.Contains(l.Worker[0], " ") && l.layer("worker") < 2 && !isFile(l.Worker[0]):
		return errors.New("worker is a list with one item for each word; write it like [python, my_model.py]")
	case l.LivenessTimeout <= 0:
		return errors.New("liveness_timeout must be more than 0")
	}
	if err := l.validateWorkers(); err != nil {
		return err
	}
	return l.Server.Validate()
}

func isFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// locate adds where a setting came from to an error that begins with its key.
func (l *loader) locate(err error) error {
	if err == nil {
		return nil
	}
	first, _, _ := strings.Cut(err.Error(), " ")
	key := strings.TrimSuffix(first, ":")
	if origin, ok := l.origin[key]; ok {
		return fmt.Errorf("%s: %w", origin, err)
	}
	if l.file.Has(key) {
		return fmt.Errorf("%s:%d: %w", l.File, l.file.Line(key), err)
	}
	return err
}
