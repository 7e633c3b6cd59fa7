package main

import (
	"errors"
	"net/url"
	"os/user"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
)

const aboutKeys = "\nKEY is that of an incident or a delivery. That of a digest stands for those that were folded into it."

func newAckCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "ack KEY",
		Short: "Take an incident, so that it is neither repeated nor escalated",
		Long: `Say that you have an incident. Whoever was told of it hears that, and then no reminder and no escalation.
It is told again when the time runs out, when its severity rises, or when its job fails in another way.
` + aboutKeys,
		Example: `  jobwatch ack job_failed:5c1f0e9a7b3d2468 -m "looking at the ledger"
  jobwatch ack job_failed:5c1f0e9a7b3d2468 --for 2h`,
		ValidArgsFunction: completeIncidents(alert.Firing),
	}
	var length time.Duration
	duration.Var(command.Flags(), &length, "for", 24*time.Hour, "how long you have it, up to 30d")
	return actOnIncident(command, alert.Ack, func(signature consoleapi.Signature) any {
		return consoleapi.Ack{Signature: signature, For: length.String()}
	}, func(incident consoleapi.ActedOn) string {
		return "is acknowledged by " + incident.By + " until " + localTime(incident.AcknowledgedUntil)
	})
}

func newUnackCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "unack KEY",
		Short:             "Let go of an incident, so that it is told again",
		Long:              "End an acknowledgement. The incident is told again, and escalates if its time has passed.\n" + aboutKeys,
		Example:           `  jobwatch unack job_failed:5c1f0e9a7b3d2468 -m "needs someone from the database team"`,
		ValidArgsFunction: completeIncidents(alert.Firing),
	}
	return actOnIncident(command, alert.Unack, func(signature consoleapi.Signature) any { return signature },
		func(consoleapi.ActedOn) string { return "is not acknowledged" })
}

func newResolveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "resolve KEY",
		Short: "Close an incident by hand",
		Long: `Resolve an incident now. A job opens another at its next bad run, and a rule when the errors that
arrive from now on meet its threshold.
` + aboutKeys,
		Example: `  jobwatch resolve job_failed:5c1f0e9a7b3d2468 -m "paid out by hand"
  jobwatch resolve game_job_failure:5c1f0e9a7b3d2468 --fixed`,
		ValidArgsFunction: completeIncidents(""),
	}
	fixed := command.Flags().Bool("fixed", false, "say that the fault is mended; this also works once the incident has resolved")
	return actOnIncident(command, alert.Resolve, func(signature consoleapi.Signature) any {
		return consoleapi.Resolve{Signature: signature, Fixed: *fixed}
	}, func(acted consoleapi.ActedOn) string {
		state := "is resolved"
		if len(acted.LeftOut) > 0 {
			state += " in part"
		}
		if *fixed {
			state += ", and marked fixed"
		}
		return state
	})
}

// actOnIncident completes a command that posts a request about one incident, and prints its state.
func actOnIncident(command *cobra.Command, verb alert.Verb, request func(consoleapi.Signature) any, state func(consoleapi.ActedOn) string) *cobra.Command {
	r := newRemote(command)
	var signature consoleapi.Signature
	command.Flags().StringVarP(&signature.Comment, "comment", "m", "", "why, for the others to read")
	command.Flags().StringVar(&signature.By, "by", loginName(), "your `name`, for a console that does not ask who you are")
	command.Args = cobra.ExactArgs(1)
	command.RunE = func(command *cobra.Command, keys []string) error {
		key, err := pathSegment(keys[0])
		if err != nil {
			return err
		}
		acted, err := consoleapi.Post[consoleapi.ActedOn](command.Context(), r.Client, "incidents/"+key+"/"+string(verb), request(signature))
		if err != nil {
			return err
		}
		return r.print(command, acted, func(p printer) {
			p.line("%s %s: %s", acted.IncidentKey, state(acted), acted.Summary)
			if len(acted.Members) > 0 {
				p.line("That went to %s of the digest, counting any that were sent singly before it.", alert.Plural(len(acted.Members), "incident"))
			}
			for _, key := range acted.LeftOut {
				p.line("It did not go to %s, which has also failed in another way.", key)
			}
		})
	}
	return command
}

// pathSegment escapes a key, and refuses what a path would lose.
func pathSegment(key string) (string, error) {
	key = strings.TrimSpace(key)
	if strings.Trim(key, ".") == "" {
		return "", errors.New("KEY is empty; `jobwatch incidents` lists the keys")
	}
	return url.PathEscape(key), nil
}

// loginName is "" where the system does not know it, and the console then records the caller's address.
func loginName() string {
	current, err := user.Current()
	if err != nil {
		return ""
	}
	return current.Username
}
