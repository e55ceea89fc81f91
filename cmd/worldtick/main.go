// Command worldtick serves a real-time video model to a browser over WebRTC.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/tools/cli"
)

func main() {
	root := &cobra.Command{Use: "worldtick", Short: "Serve a real-time video model to a browser"}
	root.AddCommand(newNewCommand(), newServeCommand(), newPlayCommand(), newTicketCommand(), newDoctorCommand(), newRenderCommand(), newReportCommand())
	os.Exit(cli.Execute(root))
}
