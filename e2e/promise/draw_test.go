package promise

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"
)

// A drawer makes up a day from a seed.
type drawer struct {
	day
	random *rand.Rand
	words  []string
	// deployments has the time of each, and breakages what hits several jobs at once.
	deployments []time.Duration
	breakages   []breakage
}

type breakage struct {
	span
	ailments map[*job]*ailment
}

// An ailment is how a job's runs go wrong, for as long as it lasts.
type ailment struct {
	outcome string
	logs    []fault
	prints  fault
}

var games = []string{"arena", "kart"}

func drawDay(seed uint64) *day {
	d := &drawer{day: day{seed: seed}, random: rand.New(rand.NewPCG(seed, 0))}
	d.fatalIsCritical = d.chance(0.5)
	d.labelsErrors = d.chance(0.5)
	d.drawCalendar()
	d.drawDowntimes()
	d.drawJobs()
	d.drawBreakages()
	for _, j := range d.jobs {
		d.drawRuns(j)
	}
	d.drawServerErrors()
	d.drawOutlets()
	d.drawSilences()
	d.drawRecurrences()
	d.drawInhibitions()
	d.drawReactions()
	slices.SortStableFunc(d.sightings, func(a, b *sighting) int { return cmp.Compare(a.arrives, b.arrives) })
	return &d.day
}

func (d *drawer) chance(p float64) bool { return d.random.Float64() < p }

func pick[T any](d *drawer, from ...T) T { return from[d.random.IntN(len(from))] }

// between draws whole seconds.
func (d *drawer) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.random.Int64N(int64(most-least))).Truncate(time.Second)
}

// span draws one that begins and ends at that fraction of a second, and so ties with no other kind of event.
func (d *drawer) span(longest, fraction time.Duration) span {
	from := d.between(time.Minute, troubleEnds-longest/2) + fraction
	return span{from, from + d.between(time.Second, longest)}
}

// word returns a new one, which is neither part of another nor anything that a fingerprint takes for a value.
func (d *drawer) word() string {
	for {
		word := "z"
		for range 3 {
			word += pick(d, "a", "i", "o", "u") + pick(d, "l", "m", "n", "p", "r", "v")
		}
		if !slices.Contains(d.words, word) {
			d.words = append(d.words, word)
			return word
		}
	}
}

// fault returns one that is no variant of another: its text is short, even after a prefix, or differs in two words.
func (d *drawer) fault() fault {
	word := d.word()
	return fault{word, pick(d, word+" overflowed", word+" vanished", "cannot open the "+word+" of "+d.word())}
}

func (d *drawer) drawDowntimes() {
	for range d.random.IntN(4) {
		down := downtime{d.span(pick(d, 5*time.Second, 10*time.Minute), 500*time.Millisecond), d.chance(0.6)}
		if !slices.ContainsFunc(d.downtimes, func(other downtime) bool { return other.overlaps(down.span) }) {
			d.downtimes = append(d.downtimes, down)
		}
	}
}

func (d *drawer) drawJobs() {
	for range pick(d, 1, 2, 3, 5, 8, 14) {
		d.jobs = append(d.jobs, &job{
			name: "job-" + d.word(), game: pick(d, games...), team: pick(d, "", "economy", "live"),
			severity: pick(d, "error", "error", "error", "critical", "warning"),
			sendsIDs: d.chance(0.5), sendsStart: d.chance(0.7),
			failAfter: pick(d, 1, 1, 1, 1, 2, 3), recoverAfter: pick(d, 1, 1, 1, 2),
		})
	}
}

func (d *drawer) drawBreakages() {
	for range d.random.IntN(3) {
		b := breakage{d.span(time.Hour, 0), map[*job]*ailment{}}
		if d.chance(0.5) {
			d.deployments = append(d.deployments, b.from)
		}
		shared, alike := d.ailment(), pick(d, 0, 0.8, 1)
		for _, j := range d.jobs {
			b.ailments[j] = shared
			if !d.chance(alike) {
				b.ailments[j] = d.ailment()
			}
		}
		d.breakages = append(d.breakages, b)
	}
}

func (d *drawer) ailment() *ailment {
	first, second := d.fault(), d.fault()
	return pick(d,
		&ailment{outcome: failed, prints: first},
		&ailment{outcome: failed, prints: first},
		&ailment{outcome: failed, logs: []fault{first}, prints: first},
		&ailment{outcome: failed, logs: []fault{first}, prints: first},
		&ailment{outcome: failed, logs: []fault{first}},
		&ailment{outcome: failed, logs: []fault{first}, prints: second},
		&ailment{outcome: failed, logs: []fault{first, second}, prints: second},
		&ailment{outcome: failed},
		&ailment{outcome: good, logs: []fault{first}},
		&ailment{outcome: missedStart},
		&ailment{outcome: missedFinish, logs: []fault{first}},
	)
}

func (d *drawer) drawRuns(j *job) {
	type timing struct {
		schedule      string
		first, period time.Duration
	}
	t := pick(d,
		timing{"*/10 * * * *", 10 * time.Minute, 10 * time.Minute}, timing{"*/10 * * * *", 10 * time.Minute, 10 * time.Minute},
		timing{"0 * * * *", time.Hour, time.Hour}, timing{"0 1 * * *", time.Hour, 24 * time.Hour},
		timing{"", d.between(time.Minute, time.Hour), d.between(7*time.Minute, 40*time.Minute)})
	lastSlot := dayEnds
	if d.holiday > 0 {
		t.schedule, lastSlot = "", troubleEnds-time.Second
	}
	j.schedule = t.schedule
	var harmless []fault
	if d.chance(0.3) {
		harmless = append(harmless, d.fault())
	}
	lateness, changes := pick(d, 0, 0, 20*time.Second, 3*time.Minute, 45*time.Minute), pick(d, 0.1, 0.3, 0.8)

	own := &ailment{}
	for slot := t.first; slot <= lastSlot; slot += t.period {
		if d.chance(changes) {
			own = pick(d, &ailment{}, d.ailment(), d.ailment())
		}
		a := *own
		for _, b := range d.breakages {
			if b.contains(slot) {
				a = *b.ailments[j]
			}
		}
		a.logs = slices.Concat(harmless, a.logs)
		if slot >= troubleEnds {
			a = ailment{}
		}
		d.addRun(j, slot, a, lateness)
	}
	if t.period > time.Hour || d.holiday > 0 {
		for i := range steadyRuns {
			d.addRun(j, allMended+d.holiday+time.Duration(i)*time.Minute, ailment{}, 0) // Someone runs it by hand.
		}
	}
}

func (d *drawer) addRun(j *job, slot time.Duration, a ailment, lateness time.Duration) {
	if a.outcome == missedStart && j.schedule == "" || a.outcome == missedFinish && !j.sendsStart {
		a = ailment{}
	}
	r := &run{job: j, id: fmt.Sprint(j.name, "-", len(j.runs)), outcome: a.outcome, deployment: d.deploymentAt(slot)}
	r.from = slot + d.between(time.Second, 5*time.Second)
	r.to = r.from + d.between(10*time.Second, 40*time.Second)
	j.runs = append(j.runs, r)

	var delay time.Duration
	if lateness > 0 {
		delay = d.between(0, lateness)
	}
	isPolled := lateness > time.Minute && d.chance(0.5)
	for i, f := range a.logs {
		s := d.addError(f, j.game, r.from+time.Duration(i+1)*time.Second, delay, d.chance(0.05))
		if isPolled {
			s.arrives = d.up(r.to + delay)
		}
		s.run, s.fields["job"], s.fields["deployment"] = r, j.name, r.deployment
		r.logged = append(r.logged, s)
	}

	s := &sighting{fault: a.prints, run: r, happened: r.to, arrives: d.up(r.to)}
	s.fields = map[string]string{"type": r.outcome, "job": j.name, "game": j.game, "team": j.team, "severity": j.severity}
	switch r.outcome {
	case good:
		return
	case missedStart:
		s.happened, s.arrives = slot, slot+grace
	case missedFinish:
		s.happened, s.arrives = r.from, d.up(r.from)+maxRuntime
	case failed:
		s.fields["deployment"] = r.deployment
		if a.prints.text != "" {
			r.output = fmt.Sprintf("read %d rows\nfatal: %s\nexit status 1\n", d.random.IntN(1000), a.prints.text)
		}
	}
	d.sightings = append(d.sightings, s)
}

func (d *drawer) deploymentAt(at time.Duration) string {
	version := 1
	for _, deployed := range d.deployments {
		if deployed <= at {
			version++
		}
	}
	return fmt.Sprint("v", version)
}

func (d *drawer) addError(f fault, game string, at, delay time.Duration, fatal bool) *sighting {
	s := &sighting{fault: f, happened: at, arrives: d.up(at + delay), fatal: fatal}
	s.fields = map[string]string{"type": errorRule, "game": game, "severity": "error", "deployment": d.deploymentAt(at)}
	if d.labelsErrors {
		s.fields["team"] = ruleTeam
	}
	if fatal && d.fatalIsCritical {
		s.fields["type"], s.fields["severity"] = fatalRule, "critical"
	}
	d.sightings = append(d.sightings, s)
	return s
}

// drawServerErrors adds bursts of errors that belong to no job. A large one is a flood.
func (d *drawer) drawServerErrors() {
	for range d.random.IntN(4) {
		begins := d.between(time.Minute, troubleEnds-time.Hour)
		for range pick(d, 1, 1, 2, 4, 16) {
			f, game, fatal := d.fault(), pick(d, games...), d.chance(0.15)
			asException, undated, hasTeam := d.chance(0.4), d.chance(0.2), d.labelsErrors && d.chance(0.4)
			at := begins + d.between(0, 2*time.Minute)
			for range 1 + d.random.IntN(3) {
				s := d.addError(f, game, at, 0, fatal)
				s.asException, s.undated = asException, undated
				if hasTeam {
					s.fields["team"] = "economy"
				}
				if undated {
					s.happened = s.arrives
				}
				at += d.between(time.Second, 45*time.Minute)
			}
		}
	}
}

func (d *drawer) drawOutlets() {
	for i := range 1 + d.random.IntN(5) {
		o := &outlet{format: pick(d, plain, plain, chat, chat, pager, pager, email, stock)}
		o.name = fmt.Sprint(o.format, i+1)
		statuses := []int{http.StatusServiceUnavailable, http.StatusBadRequest}
		if o.format != stock {
			o.route = pick(d, matcher{}, matcher{}, matcher{}, matcher{"team", "economy"}, matcher{"game", "arena"},
				matcher{"severity", "critical"}, matcher{"severity", "error"}, matcher{"type", failed})
			d.drawRota(o)
			o.digests = d.chance(0.6)
			o.smallQueue = d.chance(0.1)
			statuses = []int{http.StatusServiceUnavailable, http.StatusBadGateway}
		}
		if d.chance(0.4) {
			o.outages = append(o.outages, outage{d.span(40*time.Minute, 750*time.Millisecond), pick(d, statuses...)})
		}
		d.outlets = append(d.outlets, o)
	}
}

func (d *drawer) drawSilences() {
	const afterRestart = 125 * time.Millisecond
	for range d.random.IntN(4) {
		j := pick(d, d.jobs...)
		s := &silence{span: d.span(pick(d, 10*time.Minute, 70*time.Minute), afterRestart)}
		s.matcher = pick(d, matcher{"job", j.name}, matcher{"job", j.name}, matcher{"game", j.game}, matcher{"game", j.game},
			matcher{"team", "economy"}, matcher{"type", failed}, matcher{"type", errorRule}, matcher{"type", errorRule})
		if s.field == "job" && d.chance(0.5) && !slices.ContainsFunc(d.silences, func(other *silence) bool { return other.paused == j }) {
			s.paused, s.to = j, d.up(s.to-afterRestart)+afterRestart
		}
		s.from = d.up(s.from-afterRestart) + afterRestart
		if s.from < s.to {
			d.silences = append(d.silences, s)
		}
	}
}
