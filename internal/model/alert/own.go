package alert

import "strings"

// ownTypes are those of the alerts in which jobwatch says that it may be missing something.
var ownTypes = map[string]bool{
	TypeDowntime: true, TypeStoreLost: true, TypeSilenceEnded: true,
	TypeUnknownJob: true, "node_silent": true, "jobs_file_invalid": true, "checkin_invalid": true,
	"incident_overflow": true, "fleet_rule_mismatch": true, "fleet_name_clash": true,
	TypeSentryLimited: true, TypeSentryRefused: true, TypeSentryLost: true,
	"log_silent": true, "log_unreadable": true, "destination_failing": true, "unfinished_work": true,
}

// IsAboutJobwatch reports whether the alert is about jobwatch itself or one of its pollers, and not about a game.
func (a *Alert) IsAboutJobwatch() bool {
	componentType, _, _ := strings.Cut(a.Job, "/") // A poller is a job under its component's id.
	return ownTypes[a.Type] || componentType == "log_poll"
}
