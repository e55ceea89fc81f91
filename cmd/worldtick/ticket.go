package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/server/guard"
	"github.com/worldtick/worldtick/internal/server/settings"
	"github.com/worldtick/worldtick/internal/server/ticket"
	"github.com/worldtick/worldtick/internal/tools/cli"
)

type ticketFlags struct {
	tokenFile, expires, timeLimit, url string
	ticket                             ticket.Ticket
}

func newTicketCommand() *cobra.Command {
	var f ticketFlags
	command := &cobra.Command{
		Use:   "ticket [flags]",
		Short: "Sign a ticket that lets one visitor play or watch",
		Long: `Sign a short-lived ticket with the server's token, and print it.

A ticket lets one visitor play or watch, and opens nothing else. The server need
not be running. In Python, call worldtick.ticket.`,
		Example: `  worldtick ticket --token-file token --time-limit 5m --url https://play.example.com
  worldtick ticket --token-file token --watch --expires 1h`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("session") && f.ticket.Session == "" {
				return cli.BadInput(errors.New("--session is empty; give a session's id, or --watch for any session"))
			}
			token, err := f.token()
			if err != nil {
				return cli.BadInput(err)
			}
			text, err := f.sign(token)
			if err != nil {
				return cli.BadInput(err)
			}
			if len(token) < ticket.StrongKeyBytes {
				command.PrintErrln("warning: a token this short can be guessed from a ticket; make one with: openssl rand -hex 32")
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), text)
			return err
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.tokenFile, "token-file", "", "`FILE` with the server's token, if it is not in "+settings.TokenVariable)
	flags.StringVar(&f.expires, "expires", "10m", "the visitor must come in within this `DURATION`")
	flags.StringVar(&f.timeLimit, "time-limit", "", "they may play or watch for this `DURATION` in all")
	flags.StringVar(&f.ticket.Visitor, "visitor", "", "your `NAME` for them; a visitor has one session at a time, however many tickets")
	flags.BoolVar(&f.ticket.Watch, "watch", false, "let them watch, and not play")
	flags.StringVar(&f.ticket.Session, "session", "", "let them watch only the session with this `ID`")
	flags.StringVar(&f.url, "url", "", "print a link to the server at this `URL` in place of the bare ticket")
	return command
}

func (f *ticketFlags) token() (string, error) {
	file := cmp.Or(f.tokenFile, os.Getenv(settings.TokenVariable+"_FILE"))
	token, err := guard.ReadSecret(os.Getenv(settings.TokenVariable), file)
	if token == "" && err == nil {
		err = fmt.Errorf("a ticket is signed with the server's token; give --token-file, or set %s", settings.TokenVariable)
	}
	return token, err
}

func (f *ticketFlags) sign(token string) (string, error) {
	lasts, err := positiveDuration("--expires", f.expires)
	if err != nil {
		return "", err
	}
	if f.timeLimit != "" {
		if f.ticket.TimeLimit, err = positiveDuration("--time-limit", f.timeLimit); err != nil {
			return "", err
		}
	}
	f.ticket.Expires, f.ticket.Watch = time.Now().Add(lasts), f.ticket.Watch || f.ticket.Session != ""
	text, err := f.ticket.Sign(token)
	if err != nil || f.url == "" {
		return text, err
	}
	link, err := url.Parse(f.url)
	if err != nil || link.Host == "" || link.Scheme != "http" && link.Scheme != "https" {
		return "", fmt.Errorf("--url: %.200q is not an address; write it like https://play.example.com", f.url)
	}
	// A browser keeps the fragment to itself, so the ticket reaches no access log.
	link.Path, link.Fragment = strings.TrimSuffix(link.Path, "/")+"/", "ticket="+text
	if query := link.Query(); f.ticket.Watch {
		query.Set("watch", f.ticket.Session)
		link.RawQuery = query.Encode()
	}
	return link.String(), nil
}

func positiveDuration(flag, text string) (time.Duration, error) {
	length, err := strictyaml.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", flag, err)
	}
	if length <= 0 {
		return 0, fmt.Errorf("%s is %v; it must be more than 0", flag, length)
	}
	return length, nil
}
