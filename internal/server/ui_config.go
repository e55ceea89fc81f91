package server

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/server/guard"
	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

const (
	protocolVersion = 1
	usualHeartbeat  = 2 * time.Second
)

type uiConfig struct {
	ProtocolVersion int `json:"protocol_version"`
	// These three are all that flashdreams' page reads.
	AcceptedKeys    []string `json:"accepted_keys"`
	AdapterModule   *string  `json:"adapter_module"`
	ModelStylesheet *string  `json:"model_stylesheet"`

	LoginRequired bool `json:"login_required"`
	// LoginError says what is wrong with the credential that was shown.
	LoginError string `json:"login_error,omitempty"`
	*uiDetails
}

// uiDetails are for those who have the token or a ticket.
type uiDetails struct {
	Phase          string          `json:"phase"`
	Detail         string          `json:"detail"`
	Model          *uiModel        `json:"model"`
	ICEServers     []rtc.ICEServer `json:"ice_servers"`
	MaxUploadBytes int             `json:"max_upload_bytes"`
	HeartbeatMS    int64           `json:"heartbeat_ms"`
	Spectators     bool            `json:"spectators"`
	WebSocketURL   string          `json:"websocket_url"`
	MaxImagePixels int             `json:"max_image_pixels"`
	MayPlay        bool            `json:"may_play"`
	MayWatch       bool            `json:"may_watch"`
	TimeLimit      float64         `json:"time_limit_s"`
	Reload         bool            `json:"reload"`
}

type uiModel struct {
	// ID changes with anything else here.
	ID          string            `json:"id"`
	Name        string            `json:"name"`
	Description string            `json:"description"`
	Width       int               `json:"width"`
	Height      int               `json:"height"`
	FPS         float64           `json:"fps"`
	Keys        []input.Key       `json:"keys"`
	Needs       []input.Need      `json:"needs"`
	Events      []input.TextEvent `json:"events"`
	BasePrompt  string            `json:"base_prompt"`
	StartInputs []uiField         `json:"start_inputs"`
	Opposed     [][]string        `json:"opposed"`
	Mouse       bool              `json:"mouse"`
	Pointer     bool              `json:"pointer"`
	Gamepad     bool              `json:"gamepad"`
	LivePrompt  bool              `json:"live_prompt"`
	Controls    []input.Control   `json:"controls"`
	Audio       *model.Audio      `json:"audio"`
}

type uiField struct {
	Name     string          `json:"name"`
	Label    string          `json:"label"`
	Kind     model.InputKind `json:"kind"`
	Required bool            `json:"required"`
	Default  any             `json:"default,omitempty"`
	Min      *float64        `json:"min,omitempty"`
	Max      *float64        `json:"max,omitempty"`
	Choices  []string        `json:"choices,omitempty"`
	Accept   string          `json:"accept,omitempty"`
}

func (s *Server) serveUIConfig(w http.ResponseWriter, r *http.Request) {
	c, err := s.identify(r, "")
	config := uiConfig{ProtocolVersion: protocolVersion, AcceptedKeys: []string{}, LoginRequired: err != nil}
	if err != nil && !errors.Is(err, guard.ErrNoCredential) {
		config.LoginError = err.Error()
	}
	// The status comes first, so that "ready" is never without a model.
	status := s.manager.Status()
	info, described := s.manager.Info()
	if described {
		for _, key := range info.Input.Keys {
			config.AcceptedKeys = append(config.AcceptedKeys, key.Name)
		}
		slices.Sort(config.AcceptedKeys)
		config.AdapterModule, config.ModelStylesheet = assetURL(info, "adapter.js"), assetURL(info, "adapter.css")
	}
	if !config.LoginRequired {
		left, _ := s.roster.timeLeft(c) // An offer says if none is left.
		config.uiDetails = &uiDetails{
			WebSocketURL: strings.TrimPrefix(guard.SocketPath, "/") + "?key=" + s.socketKey, MaxImagePixels: s.config.MaxImagePixels,
			MayPlay: c.mayPlay(), MayWatch: c.mayWatch(), TimeLimit: s.timeLimit(left).Seconds(), Reload: s.reloads,
			Phase: phaseOf(status), Detail: status.Detail, ICEServers: orEmpty(s.media.ICEServers()),
			MaxUploadBytes: s.config.MaxUploadBytes, Spectators: s.config.Media.MaxSpectators > 0,
			HeartbeatMS: min(usualHeartbeat, s.config.Session.SilenceTimeout/4).Milliseconds(),
		}
		if described {
			config.Model = describe(info)
		}
	}
	reply.JSON(w, http.StatusOK, config)
}

func assetURL(info *model.Info, name string) *string {
	if !isServed(info.Assets, name) {
		return nil
	}
	return new(modelStaticPath + name)
}

func describe(info *model.Info) *uiModel {
	described := &uiModel{
		Name: info.Name, Description: info.Description, Width: info.Width, Height: info.Height, FPS: info.Rate.Float(),
		Keys: orEmpty(info.Input.Keys), Needs: orEmpty(info.Input.Needs), Events: orEmpty(info.Input.Events),
		BasePrompt: info.Input.BasePrompt, StartInputs: []uiField{}, Opposed: orEmpty(info.Input.OpposedKeys()),
		Mouse: info.Input.Mouse, Pointer: info.Input.Pointer, Gamepad: info.Input.Gamepad, LivePrompt: info.Input.LivePrompt,
		Controls: orEmpty(info.Input.Controls),
	}
	for i := range described.Controls {
		described.Controls[i].Default = described.Controls[i].Initial()
	}
	if info.Audio != (model.Audio{}) {
		described.Audio = &info.Audio
	}
	for _, start := range info.StartInputs {
		field := uiField{
			Name: start.Name, Label: start.Label, Kind: start.Kind, Required: start.Required,
			Default: start.Default.Text, Choices: start.Choices, Accept: start.Accept,
		}
		if start.Kind == model.NumberInput {
			field.Default = finite(start.Default.Number)
			if start.Min != 0 || start.Max != 0 {
				field.Min, field.Max = finite(start.Min), finite(start.Max)
			}
		}
		described.StartInputs = append(described.StartInputs, field)
	}
	whole, _ := json.Marshal(described) // Every number in it is finite.
	described.ID = fmt.Sprintf("%.8x", sha256.Sum256(whole))
	return described
}

// finite leaves out what JSON cannot hold, such as a bound of infinity.
func finite(number float64) *float64 {
	if math.IsInf(number, 0) || math.IsNaN(number) {
		return nil
	}
	return &number
}

// orEmpty keeps a list from becoming null in JSON.
func orEmpty[T any](list []T) []T {
	return append([]T{}, list...)
}
