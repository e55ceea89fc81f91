package process_test

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/worldtick/worldtick/core/models/process"
)

// A real command would be {"python", "my_model.py"}, and the model would go to
// a server. This one shows what a worker's failure looks like.
func Example() {
	m := process.New(process.Options{
		Command: []string{"sh", "-c", "echo weights.pt is missing; exit 3"},
		Logger:  slog.New(slog.DiscardHandler),
	})
	defer m.Close()
	_, err := m.Describe(context.Background())
	fmt.Println(err)
	// Output: the model's process exited with status 3 before it called worldtick.serve; it printed: weights.pt is missing
}
