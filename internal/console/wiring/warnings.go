package wiring

import (
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
)

// A Warning is something in the configuration that breaks one of jobwatch's promises.
type Warning struct {
	Problem string `json:"problem"`
	Mend    string `json:"mend"`
}

// checks each look at one component, and return the zero value if it is well wired.
var checks = [...]func(Wiring, Component) Warning{
	checkDeferring, checkQueue, checkCheckIns, checkFileLog, checkSync,
}

// Warnings needs a configuration whose defaults are filled in.
func (w Wiring) Warnings() (warnings []Warning) {
	for _, c := range w.Components() {
		for _, check := range checks {
			if warning := check(w, c); warning != (Warning{}) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}

func checkDeferring(w Wiring, c Component) Warning {
	if !c.defers() {
		return Warning{}
	}
	mend := fmt.Sprintf("Take %s out of that pipeline.", c.ID)
	if next, found := first(w.After(c), Component.HoldsAlerts); found {
		return Warning{fmt.Sprintf("%s comes before %s, so records are acknowledged before they are stored, and a crash loses them.", c.ID, next.ID), mend}
	}
	if source, found := w.sourceBefore(c); found {
		return Warning{fmt.Sprintf("%s comes after %s, so a crash or a refusal loses the alerts that it holds.", c.ID, source.ID), mend}
	}
	return Warning{}
}

// checkQueue looks at a stock exporter. Without a queue, its source keeps each message until it is accepted.
func checkQueue(w Wiring, c Component) Warning {
	source, found := w.sourceBefore(c)
	if !found || c.Kind != component.KindExporter || c.Is(Webhook) || c.Config.Get("sending_queue") == nil ||
		c.Config.Get("sending_queue::enabled") == false || c.Config.Get("sending_queue::wait_for_result") == true {
		return Warning{}
	}
	mend := fmt.Sprintf("Give %s `sending_queue: {enabled: false}`; %s stores what is not yet accepted.", c.ID, source.ID)
	switch {
	case c.text("sending_queue::storage") == "":
		return Warning{fmt.Sprintf("%s queues in memory what %s hands it, so a crash or a long outage loses that.", c.ID, source.ID), mend}
	case !c.retriesForEver():
		return Warning{fmt.Sprintf("%s gives up on what it has queued for %s, so a long outage loses that.", c.ID, source.ID), mend}
	}
	return Warning{}
}

func checkCheckIns(w Wiring, c Component) Warning {
	sendsCheckIns := c.Kind == component.KindReceiver && (c.Is("checkin") || c.Is("log_poll") || c.Is("sentry") && hasMonitors(c))
	if !sendsCheckIns || slices.ContainsFunc(w.After(c), mayWatch) {
		return Warning{}
	}
	loss := "a job that fails or never starts"
	if c.Is("log_poll") {
		loss = "a poll that fails"
	}
	return Warning{
		fmt.Sprintf("The check-ins of %s reach no heartbeat, so %s raises no alert.", c.ID, loss),
		fmt.Sprintf("Add a pipeline from %s to the heartbeat connector, and list heartbeat among the receivers of the pipeline that alerts.", c.ID),
	}
}

// hasMonitors reports whether some project of a sentry receiver takes check-ins.
func hasMonitors(c Component) bool {
	projects, _ := c.Config.Get("projects").([]any)
	return slices.ContainsFunc(projects, func(project any) bool {
		keys, _ := project.(map[string]any)
		return keys["check_ins"] != false
	})
}

// mayWatch includes an exporter that may lead to another collector's heartbeat.
func mayWatch(c Component) bool {
	return c.Is(Heartbeat) || c.Kind == component.KindExporter && !c.Is(Webhook) && !c.Is("debug") && !c.Is("nop")
}

func checkFileLog(w Wiring, c Component) Warning {
	if !c.Is("file_log") && !c.Is("filelog") || !slices.ContainsFunc(w.After(c), Component.HoldsAlerts) ||
		c.Storage() != "" && c.retriesForEver() {
		return Warning{}
	}
	return Warning{
		fmt.Sprintf("%s can skip lines: at a restart without `storage`, and while storage fails without endless retries.", c.ID),
		fmt.Sprintf("Give %s a `storage`, and `retry_on_failure: {enabled: true, max_elapsed_time: 0}`.", c.ID),
	}
}

func checkSync(w Wiring, c Component) Warning {
	if !c.Is("file_storage") || c.Config.Get("fsync") == true {
		return Warning{}
	}
	user, found := first(w.Components(), func(other Component) bool {
		return other.HoldsAlerts() && (other.Storage() == "" || other.Storage() == c.ID.String())
	})
	if !found {
		return Warning{}
	}
	return Warning{
		fmt.Sprintf("%s does not sync, so a power cut can lose what %s has acknowledged.", c.ID, user.ID),
		fmt.Sprintf("Give %s `fsync: true`.", c.ID),
	}
}

// sourceBefore returns the last source of alerts or reports on a way to the component.
func (w Wiring) sourceBefore(c Component) (last Component, found bool) {
	for _, source := range w.Components() {
		isSource := source.Is(Incident) || source.Is(Heartbeat)
		if isSource && slices.ContainsFunc(w.After(source), c.same) && (!found || slices.ContainsFunc(w.After(last), source.same)) {
			last, found = source, true
		}
	}
	return last, found
}

func (c Component) retriesForEver() bool {
	limit, err := duration.Parse(c.text("retry_on_failure::max_elapsed_time"))
	return c.Config.Get("retry_on_failure::enabled") == true && err == nil && limit == 0
}

func first(components []Component, matches func(Component) bool) (_ Component, found bool) {
	if i := slices.IndexFunc(components, matches); i >= 0 {
		return components[i], true
	}
	return Component{}, false
}
