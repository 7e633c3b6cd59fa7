package alert

import (
	"slices"
	"strings"
)

// The types of the alerts about a job. An incident rule's name is the type of its alerts.
const (
	TypeMissedStart   = "job_missed_start"
	TypeMissedFinish  = "job_missed_finish"
	TypeFailed        = "job_failed"
	TypeOverlap       = "job_overlap"
	TypeSlow          = "job_slow"
	TypeOldDeployment = "job_old_deployment"
)

// TypeRecord is the type under which webhook sends a plain log record.
const TypeRecord = "log_record"

// The types of the alerts in which jobwatch says that it may be missing something.
const (
	TypeDowntime    = "monitor_downtime"
	TypeStoreLost   = "store_lost"
	TypeUnknownJob  = "job_unknown"
	TypeNodeSilent  = "node_silent"
	TypeBadJobsFile = "jobs_file_invalid"
	TypeBadCheckIn  = "checkin_invalid"

	TypeOverflow  = "incident_overflow"
	TypeMismatch  = "fleet_rule_mismatch"
	TypeNameClash = "fleet_name_clash"

	TypeSentryLimited = "sentry_limited"
	TypeSentryRefused = "sentry_refused"
	TypeSentryLost    = "sentry_lost"
	TypeLogSilent     = "log_silent"
	TypeLogUnreadable = "log_unreadable"

	TypeDestinationFailing = "destination_failing"
	TypeUnfinished         = "unfinished_work"

	// TypeSilenceEnded lists the errors which a silence has left untold. No resolve follows it, and pagers do not get it.
	TypeSilenceEnded = "silence_ended"
)

var aboutJobwatch = []string{
	TypeDowntime, TypeStoreLost, TypeUnknownJob, TypeNodeSilent, TypeBadJobsFile, TypeBadCheckIn,
	TypeOverflow, TypeMismatch, TypeNameClash,
	TypeSentryLimited, TypeSentryRefused, TypeSentryLost, TypeLogSilent, TypeLogUnreadable,
	TypeDestinationFailing, TypeUnfinished, TypeSilenceEnded,
}

// BuiltInTypes returns the types of the alerts that jobwatch raises without a rule.
func BuiltInTypes() []string {
	return append([]string{TypeMissedStart, TypeMissedFinish, TypeFailed, TypeOverlap, TypeSlow, TypeOldDeployment, TypeRecord}, aboutJobwatch...)
}

// IsAboutJobwatch reports whether the alert is about jobwatch itself or one of its pollers, and not about a game.
func (a *Alert) IsAboutJobwatch() bool {
	componentType, _, _ := strings.Cut(a.Job, "/") // A poller is a job under its component's id.
	return slices.Contains(aboutJobwatch, a.Type) || componentType == "log_poll"
}
