package promise

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
)

// A transcript is all that could be seen of a day from outside.
type transcript struct {
	messages map[*outlet][]message
	// why has the holds that the console names, a second after the sightings that may be held.
	why map[*sighting][]string
	// deeds are the reactions that found an incident.
	deeds []deed
	// spells are the incidents that the witness has seen.
	spells []spell
}

// A deed is a reaction, and the incident that the console answered it with.
type deed struct {
	reaction
	incident
}

// A step is one event of a day.
type step struct {
	at time.Duration
	// story is its line in a report, and job and word say what it is about, if not everything.
	story, job, word string
	do               func(*stage)
}

// A stage is the world in which a day is played.
type stage struct {
	*world
	// offset is from midnight to the day's date.
	offset       time.Duration
	destinations map[*outlet]*destination
	answers      map[*sighting][]string
	deeds        []deed
}

func (s *stage) send(records ...record) {
	for i, r := range records {
		if !r.at.IsZero() {
			records[i].at = r.at.Add(s.offset)
		}
	}
	s.world.send(records...)
}

func play(t *testing.T, d *day) (seen transcript) {
	s := &stage{offset: d.date.Sub(midnight), destinations: map[*outlet]*destination{}, answers: map[*sighting][]string{}}
	var all []*destination
	for _, o := range d.outlets {
		s.destinations[o] = &destination{name: o.name, format: o.format, keys: o.keys()}
		all = append(all, s.destinations[o])
		if o.format == email {
			s.destinations[o].listenForMail(t)
		}
	}
	s.destinations[witness] = &destination{name: witness.name, format: witness.format, t: t}
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(s.offset)
		s.world = startWorld(t, d.config(), all...)
		s.internet.Handle(witnessHost+"/", s.destinations[witness])
		for _, step := range d.steps() {
			time.Sleep(time.Until(d.date.Add(step.at)))
			step.do(s)
		}
		seen = s.transcript()
	})
	return seen
}

func (s *stage) transcript() transcript {
	seen := transcript{messages: map[*outlet][]message{}, why: s.answers, deeds: s.deeds}
	for o, destination := range s.destinations {
		for _, m := range destination.all() {
			m.at, m.LatestSeen, m.AcknowledgedUntil = m.at.Add(-s.offset), m.LatestSeen.Add(-s.offset), m.AcknowledgedUntil.Add(-s.offset)
			seen.messages[o] = append(seen.messages[o], m)
		}
	}
	for o, destination := range s.destinations {
		if o.format == email {
			destination.nameThreads(seen.messages[o], seen.messages[witness])
		}
	}
	seen.spells = spellsOf(seen.messages[witness])
	return seen
}

func (d *day) config() string {
	var config strings.Builder
	config.WriteString("service::pipelines::logs/alerts::processors: [incident, witness]\nprocessors::witness: {}\n")
	config.WriteString("connectors::heartbeat::jobs:\n")
	for _, j := range d.jobs {
		labels := ""
		if j.team != "" {
			labels = "team: " + j.team
		}
		fmt.Fprintf(&config, "- {name: %s, game: %s, schedule: %q, severity: %s, labels: {%s}, max_runtime: %v, fail_after: %d, recover_after: %d}\n",
			j.name, j.game, j.schedule, j.severity, labels, maxRuntime, j.failAfter, j.recoverAfter)
	}
	labels := ""
	if d.labelsErrors {
		labels = fmt.Sprintf("labels: {team: %s}, label_attributes: [team]", ruleTeam)
	}
	if d.fatalIsCritical {
		fmt.Fprintf(&config, `processors::incident::rules:
- {name: %s, conditions: [log.severity_number == SEVERITY_NUMBER_ERROR], %[3]s}
- {name: %[2]s, conditions: [log.severity_number == SEVERITY_NUMBER_FATAL], severity: critical, %[3]s}
`, errorRule, fatalRule, labels)
	} else if d.labelsErrors {
		fmt.Fprintf(&config, "processors::incident::rules: [{%s}]\n", labels)
	}
	var windows []string
	for _, r := range d.recurrences {
		if r.isConfigured {
			windows = append(windows, r.String())
		}
	}
	fmt.Fprintf(&config, "extensions::alert_console::silences: [%s]\n", strings.Join(windows, ", "))
	config.WriteString("processors::incident::inhibit:\n")
	for _, rule := range d.inhibitions {
		fmt.Fprintf(&config, "- %v\n", rule)
	}
	return config.String()
}

func (rule inhibition) String() string {
	equal := ""
	if rule.sameGame {
		equal = "game"
	}
	return fmt.Sprintf("{while: {%v}, hold: {%v}, equal: [%s], wait: %v}", rule.while, rule.hold, equal, rule.wait)
}

func (r *recurrence) String() string {
	var match []string
	if r.field != "" {
		match = append(match, r.matcher.String())
	}
	if r.outlet != nil {
		match = append(match, "destination: webhook/"+r.outlet.name)
	}
	return fmt.Sprintf("{match: {%s}, schedule: %q, timezone: %v, for: %v}", strings.Join(match, ", "), r.schedule(), berlin, r.length)
}

func (r *recurrence) schedule() string { return midnight.Add(r.opens).Format("4 15 * * *") }

func (o *outlet) keys() string {
	var keys []string
	switch {
	case o.route.field == "":
	case !o.usesConditions:
		keys = append(keys, fmt.Sprintf("match: {%v}", o.route))
	case o.route.field == "team":
		keys = append(keys, routeByTeam(o.route.value))
	default:
		keys = append(keys, fmt.Sprintf(`conditions: ['log.attributes[%q] == %q']`, o.route.field, o.route.value))
	}
	if o.isDefault {
		keys = append(keys, "default: true")
	}
	if o.escalateAfter > 0 {
		keys = append(keys, fmt.Sprint("escalate_after: ", o.escalateAfter))
	}
	if o.format != stock {
		keys = append(keys, fmt.Sprintf("digest: {enabled: %v}", o.digests))
	}
	if o.smallQueue {
		keys = append(keys, "sending_queue: {queue_size: 3}")
	}
	return strings.Join(keys, ", ")
}

func routeByTeam(team string) string {
	return fmt.Sprintf(`conditions: ['log.attributes["labels"] != nil and log.attributes["labels"]["team"] == %q']`, team)
}

// steps lists the day's events in order.
func (d *day) steps() []step {
	steps := slices.Concat(d.outageSteps(), d.silenceSteps(), d.recurrenceSteps(), d.checkInSteps(), d.errorSteps(), d.whySteps(), d.reactionSteps())
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	return append(steps, step{at: d.ends() + grace/2, do: func(*stage) {}})
}

func (d *day) outageSteps() (steps []step) {
	for _, down := range d.downtimes {
		stop := step{at: down.from, story: "jobwatch stops", do: func(s *stage) { s.stop() }}
		if down.crash {
			stop.story, stop.do = "jobwatch is killed", func(s *stage) { s.kill() }
		}
		steps = append(steps, stop, step{at: down.to, story: "jobwatch starts", do: func(s *stage) { s.start() }})
	}
	for _, o := range d.outlets {
		for _, out := range o.outages {
			steps = append(steps,
				step{at: out.from, story: fmt.Sprint(o.name, " answers ", out.status), do: func(s *stage) { s.destinations[o].refuse(out.status) }},
				step{at: out.to, story: o.name + " works again", do: func(s *stage) { s.destinations[o].refuse(0) }})
		}
	}
	return steps
}

func (d *day) silenceSteps() (steps []step) {
	for _, quiet := range d.silences {
		if j := quiet.paused; j != nil {
			target := pairs{"name": j.name, "game": j.game}
			steps = append(steps,
				step{at: quiet.from, job: j.name, story: j.name + " is paused", do: func(s *stage) { s.post("jobs/pause", target) }},
				step{at: quiet.to, job: j.name, story: j.name + " is resumed", do: func(s *stage) { s.post("jobs/resume", target) }})
			continue
		}
		name := "a silence on " + quiet.field + "=" + quiet.value
		window := windowSteps(name, quiet)
		if !quiet.recurs {
			window[0].do = func(s *stage) { s.silence(pairs{quiet.field: quiet.value}, quiet.to-quiet.from) }
		}
		steps = append(steps, window...)
	}
	return steps
}

func windowSteps(name string, quiet *silence) []step {
	return []step{{at: quiet.from, story: name + " begins", do: func(*stage) {}}, {at: quiet.to, story: name + " ends", do: func(*stage) {}}}
}

func (d *day) recurrenceSteps() (steps []step) {
	for _, r := range d.recurrences {
		if !r.isConfigured {
			request := pairs{"match": pairs{r.field: r.value}, "schedule": r.schedule(), "timezone": berlin.String(), "duration": r.length.String(), "comment": "patch"}
			steps = append(steps, step{do: func(s *stage) { s.post("silences", request) }})
		}
	}
	for _, o := range d.outlets {
		for _, quiet := range o.quietHours {
			steps = append(steps, windowSteps("the quiet of "+o.name, quiet)...)
		}
	}
	return steps
}

// reactionSteps have no story, since only the transcript knows which of them were done.
func (d *day) reactionSteps() (steps []step) {
	for _, r := range d.reactions {
		steps = append(steps, step{at: r.at, do: func(s *stage) {
			found := s.incidents(url.Values{"state": {"firing"}, "match": d.question(r.sighting)}.Encode())
			if len(found) == 0 {
				return
			}
			request := map[string]pairs{ack: {"for": r.lasts.String()}, resolve: {"fixed": r.fixed}}[r.verb]
			s.deeds = append(s.deeds, deed{r, s.act(r.verb, found[0].IncidentKey, request)})
		}})
	}
	return steps
}

func (d *day) checkInSteps() (steps []step) {
	sent := func(at time.Duration, r record, job, story string) {
		steps = append(steps, step{at: at, job: job, story: story, do: func(s *stage) { s.send(r) }})
	}
	for _, j := range d.jobs {
		for _, r := range j.runs {
			if r.outcome == missedStart {
				steps = append(steps, step{at: r.from, job: j.name, story: j.name + " does not start", do: func(*stage) {}})
				continue
			}
			if r.from < d.ends() && j.sendsStart {
				story := map[string]string{missedFinish: j.name + " starts, and hangs"}[r.outcome]
				sent(d.up(r.from), r.checkIn("start", r.from), j.name, story)
			}
			switch {
			case r.from >= d.ends():
			case r.outcome == good:
				sent(d.up(r.to), r.checkIn("success", r.to), j.name, j.name+" succeeds")
			case r.outcome == failed:
				sent(d.up(r.to), r.checkIn("failure", r.to), j.name, fmt.Sprintf("%s fails, printing %q", j.name, r.output))
			}
		}
	}
	return steps
}

// errorSteps sends the errors that arrive together as one batch, with the first of them.
func (d *day) errorSteps() (steps []step) {
	batches := map[time.Duration][]record{}
	for _, s := range d.sightings {
		if !s.isLogged() {
			continue
		}
		r, send := s.record(), func(*stage) {}
		if len(batches[s.arrives]) == 0 {
			send = func(st *stage) { st.send(batches[s.arrives]...) }
		}
		batches[s.arrives] = append(batches[s.arrives], r)
		story := fmt.Sprintf("%s logs %q (%s, dated %s)", cmp.Or(s.fields["job"], s.fields["game"]), s.text, r.severity, clockOf(s.happened))
		steps = append(steps, step{at: s.arrives, job: s.fields["job"], word: s.word, story: story, do: send})
	}
	return steps
}

func (d *day) whySteps() (steps []step) {
	for _, s := range d.sightings {
		steps = append(steps, step{at: d.up(s.arrives + time.Second), do: func(st *stage) { st.answers[s] = st.why(d.question(s)...) }})
	}
	return steps
}

// question returns the matchers by which someone looks for a sighting's incident.
func (d *day) question(s *sighting) []string {
	question := []string{"job=" + s.fields["job"]}
	// The incident of a failed run shows either its output or its logged error.
	if s.word != "" && len(d.twins(s)) == 1 {
		question = append(question, "latestError=*"+s.word+"*")
	}
	return question
}

func (r *run) attributes() pairs {
	attributes := pairs{"job.name": r.job.name, "game.name": r.job.game, "service.version": r.deployment}
	if r.job.sendsIDs {
		attributes["job.run.id"] = r.id
	}
	return attributes
}

func (r *run) checkIn(status string, at time.Duration) record {
	report := checkIn(r.job.name, status)
	if status == "failure" {
		report = jobFails(r.job.name, r.output)
	}
	report.at = midnight.Add(at)
	return report.with(r.attributes())
}

func (s *sighting) record() record {
	r := record{at: midnight.Add(s.happened), severity: plog.SeverityNumberError, body: s.text}
	r.attributes = pairs{"game.name": s.fields["game"], "service.version": s.fields["deployment"]}
	if s.run != nil {
		r.attributes = s.run.attributes()
	}
	if team := s.fields["team"]; team != "" && team != ruleTeam {
		r.attributes["team"] = team
	}
	if s.fatal {
		r.severity = plog.SeverityNumberFatal
	}
	if s.asException {
		// With the body before it, a text that differs in one word would be a variant.
		r.body, r.attributes["exception.type"], r.attributes["exception.message"] = "request failed", "Error", s.text+" ("+s.word+")"
	}
	if s.undated {
		r.at = time.Time{}
	}
	return r
}

func clockOf(at time.Duration) string {
	if days := at / (24 * time.Hour); days > 0 {
		return fmt.Sprintf("%s+%dd", clockOf(at%(24*time.Hour)), days)
	}
	return midnight.Add(at).Format(time.TimeOnly)
}
