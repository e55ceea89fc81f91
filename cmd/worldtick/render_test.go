package main

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/testkit/needs"
	"github.com/worldtick/worldtick/internal/tools/cli"
)

var flightInputs = filepath.Join(needs.Root(), "docs", "examples", "flight.yaml")

func runRender(args ...string) (status int, output string) {
	var printed bytes.Buffer
	top := &cobra.Command{Use: "worldtick"}
	top.AddCommand(newRenderCommand())
	top.SetArgs(append([]string{"render"}, args...))
	top.SetOut(&printed)
	top.SetErr(&printed)
	return cli.Execute(top), printed.String()
}

func TestRenderWritesWhatFFprobeAccepts(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out.mp4")
	status, output := runRender("--model", "pattern", "--model-opt", "step_time=0s", "--model-opt", "fps=29.97",
		"--inputs", flightInputs, "--out", out)
	if status != 0 || !strings.Contains(output, "120/120") {
		t.Fatalf("status %d: %s", status, output)
	}
	probed, err := exec.CommandContext(t.Context(), needs.Program(t, "ffprobe"), "-v", "warning", "-count_frames", "-of", "csv=p=0",
		"-show_entries", "stream=codec_name,width,height,r_frame_rate,nb_read_frames", out).CombinedOutput()
	if want := "h264,160,96,30000/1001,120"; err != nil || strings.TrimSpace(string(probed)) != want {
		t.Errorf("ffprobe says %q, error %v; want %q", probed, err, want)
	}
}

func TestRenderTellsAWrongCallFromAFailedRun(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out.mp4")
	for _, c := range []struct {
		status int
		want   string
		args   []string
	}{
		{2, "overwrite", []string{"--out", flightInputs}},
		{2, "plain file", []string{"--out", t.TempDir()}},
		{2, "flight.yaml:7", []string{"--out", out, "--model", "tiny"}},
		{2, "either", []string{"--out", out, "--model", "tiny", "--", "python"}},
		{2, "--bitrate", []string{"--out", out, "--bitrate", "fast"}},
		{1, "    | File \"a.py\"\n", []string{"--out", out, "--", "sh", "-c", `echo 'File "a.py"'`}},
		{1, "burnt", []string{"--out", out, "--model", "pattern", "--model-opt", "step_time=0s", "--model-opt", "faults=[{step: 1, error: burnt}]"}},
	} {
		if status, output := runRender(append([]string{"--inputs", flightInputs}, c.args...)...); status != c.status || !strings.Contains(output, c.want) {
			t.Errorf("%q: status %d, %q; want %d and %s", c.args, status, output, c.status, c.want)
		}
	}
}
