package profile_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/worldtick/worldtick/core/profile"
)

func ExampleRecorder() {
	var out bytes.Buffer
	recorder := profile.NewRecorder(&out)
	origin := time.Second // The clock's reading at input time 0.
	press := profile.Input{Type: "keyboard", At: 2 * time.Millisecond}
	err := errors.Join(
		recorder.Start(origin, &origin, nil),
		recorder.Claim(origin+5*time.Millisecond, 0, 0, []profile.Input{press}),
		recorder.Write(origin+12*time.Millisecond, 0, 0),
		recorder.Close(origin+20*time.Millisecond))
	if err != nil {
		log.Fatal(err)
	}

	for line := range bytes.Lines(out.Bytes()) {
		var record map[string]any
		if json.Unmarshal(line, &record) == nil && record["duration_s"] != nil {
			fmt.Println(record["phase"], record["duration_s"])
		}
	}
	// Output:
	// input_to_ui_step 0.003
	// input_to_window_write 0.01
}
