package promise

import (
	"cmp"
	"fmt"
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
	destinations map[*outlet]*destination
	answers      map[*sighting][]string
}

func play(t *testing.T, d *day) (seen transcript) {
	synctest.Test(t, func(t *testing.T) {
		s := &stage{destinations: map[*outlet]*destination{}, answers: map[*sighting][]string{}}
		var all []*destination
		for _, o := range d.outlets {
			s.destinations[o] = &destination{name: o.name, format: o.format, keys: o.keys()}
			all = append(all, s.destinations[o])
		}
		s.world = startWorld(t, d.config(), all...)
		for _, step := range d.steps() {
			time.Sleep(time.Until(midnight.Add(step.at)))
			step.do(s)
		}
		seen = transcript{messages: map[*outlet][]message{}, why: s.answers}
		for o, destination := range s.destinations {
			seen.messages[o] = destination.all()
		}
	})
	return seen
}

func (d *day) config() string {
	var config strings.Builder
	config.WriteString("connectors::heartbeat::jobs:\n")
	for _, j := range d.jobs {
		labels := ""
		if j.team != "" {
			labels = "team: " + j.team
		}
		fmt.Fprintf(&config, "- {name: %s, game: %s, schedule: %q, severity: %s, labels: {%s}, max_runtime: %v}\n",
			j.name, j.game, j.schedule, j.severity, labels, maxRuntime)
	}
	if d.fatalIsCritical {
		fmt.Fprintf(&config, `processors::incident::rules:
- {name: %s, conditions: [log.severity_number == SEVERITY_NUMBER_ERROR]}
- {name: %s, conditions: [log.severity_number == SEVERITY_NUMBER_FATAL], severity: critical}`, errorRule, fatalRule)
	}
	return config.String()
}

func (o *outlet) keys() string {
	var keys []string
	if o.route.field == "team" {
		keys = append(keys, routeByTeam(o.route.value))
	} else if o.route.field != "" {
		keys = append(keys, fmt.Sprintf(`conditions: ['log.attributes[%q] == %q']`, o.route.field, o.route.value))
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
	steps := slices.Concat(d.outageSteps(), d.silenceSteps(), d.checkInSteps(), d.errorSteps(), d.whySteps())
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	return append(steps, step{at: dayEnds + grace/2, do: func(*stage) {}})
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
		steps = append(steps,
			step{at: quiet.from, story: name + " begins", do: func(s *stage) { s.silence(pairs{quiet.field: quiet.value}, quiet.to-quiet.from) }},
			step{at: quiet.to, story: name + " ends", do: func(*stage) {}})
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
			if r.from < dayEnds && j.sendsStart {
				story := map[string]string{missedFinish: j.name + " starts, and hangs"}[r.outcome]
				sent(d.up(r.from), r.checkIn("start", r.from), j.name, story)
			}
			switch {
			case r.from >= dayEnds:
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
		if len(d.silences) == 0 && !d.isUnrouted(s) {
			continue
		}
		question := []string{"job=" + s.fields["job"]}
		// The incident of a failed run shows either its output or its logged error.
		if s.word != "" && len(d.twins(s)) == 1 {
			question = append(question, "latestError=*"+s.word+"*")
		}
		steps = append(steps, step{at: d.up(s.arrives + time.Second), do: func(st *stage) { st.answers[s] = st.why(question...) }})
	}
	return steps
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

func clockOf(at time.Duration) string { return midnight.Add(at).Format(time.TimeOnly) }
