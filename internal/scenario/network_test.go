package scenario

import (
	"strings"
	"testing"
)

func TestAWrongMachineOrClientIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"server: {network: {addresses: [10.1.0.1]}}":                           "clients have those",
		"server: {network: {addresses: [10.0.0.2, 10.0.0.2]}}":                 "each IPv4 address once",
		`server: {network: {addresses: ["fd00::1"]}}`:                          "IPv4",
		"server: {network: {listen: 8080}}":                                    "an IPv4 address and a port",
		"server: {network: {busy_port: 70000}}":                                "1 to 65535",
		"server: {script: [{at: 0s, do: shutdown, network: {ice_port: 1}}]}":   "only doctor",
		"server: {script: [{at: 0s, do: doctor, network: {listen: nowhere}}]}": "an IPv4 address and a port",
		`clients: {p: {host: "http://localhost/"}}`:                            "such as localhost:8080",
		"clients: {p: {quirks: [no_rxt]}}":                                     "no_rtx",
		"clients: {p: {script: [{at: 0s, do: hello, uploads: [-1]}]}}":         "add up to",
	} {
		if _, err := Parse("test.yaml", []byte("duration: 1s\n"+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
