package promise

import (
	"slices"
	"strings"
	"time"
)

// The clocks of Berlin change at 01:00 UTC on these days.
var (
	berlin, _     = time.LoadLocation("Europe/Berlin") // The collector has the zones built in.
	clocksGoAhead = time.Date(2000, 3, 26, 0, 0, 0, 0, time.UTC)
	clocksGoBack  = time.Date(2000, 10, 29, 0, 0, 0, 0, time.UTC)
)

func (d *drawer) drawCalendar() {
	d.date = pick(d, midnight, clocksGoAhead, clocksGoBack)
	if d.chance(0.15) {
		d.holiday = 50 * time.Hour
	}
}

// drawRota may give an outlet a part other than that of taking its route at once.
func (d *drawer) drawRota(o *outlet) {
	if d.chance(0.3) {
		o.route = pick(d, matcher{"novelty", "!recurring"}, matcher{"novelty", "recurring"}, matcher{"team", ruleTeam}, matcher{"team", "!economy"})
	}
	o.usesConditions = !strings.HasPrefix(o.route.value, "!") && d.chance(0.3)
	if d.chance(0.2) {
		o.isDefault, o.route = true, pick(d, matcher{}, matcher{}, o.route)
	}
	if d.chance(0.3) {
		o.escalateAfter = pick(d, 2*time.Minute, 15*time.Minute, 45*time.Minute)
	}
}

func (d *drawer) drawRecurrences() {
	if d.chance(0.4) {
		j := pick(d, d.jobs...)
		r := d.recurrence(pick(d, matcher{"game", j.game}, matcher{"job", j.name}, matcher{"team", "economy"}))
		r.isConfigured = d.chance(0.5)
		d.silences = append(d.silences, d.windows(r)...)
	}
	for _, o := range d.outlets {
		if o.format != stock && d.chance(0.25) {
			r := d.recurrence(pick(d, matcher{}, matcher{"severity", "!critical"}))
			r.outlet, r.isConfigured = o, true
			o.quietHours = d.windows(r)
		}
	}
}

// recurrence draws one that lies in the night. The manual does not say which is meant of a time that comes twice.
func (d *drawer) recurrence(m matcher) *recurrence {
	comesTwice := span{2 * time.Hour, 3*time.Hour + time.Second}.contains
	for {
		r := &recurrence{matcher: m, opens: d.between(30*time.Minute, 4*time.Hour).Truncate(time.Minute), length: d.between(5*time.Minute, 2*time.Hour).Truncate(time.Minute)}
		if !d.date.Equal(clocksGoBack) || !comesTwice(r.opens) && !comesTwice(r.opens+r.length) {
			d.recurrences = append(d.recurrences, r)
			return r
		}
	}
}

// windows finds when a recurrence holds by looking at the clock on the wall each minute. A window whose
// start or end the clocks skip lasts its full length.
func (d *day) windows(r *recurrence) (windows []*silence) {
	for at := time.Duration(0); at < d.ends(); at += time.Minute {
		hour, minute, _ := d.date.Add(at).In(berlin).Clock()
		if !(span{r.opens, r.opens + r.length}).contains(time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute) {
			continue
		}
		if len(windows) == 0 || windows[len(windows)-1].to != at {
			windows = append(windows, &silence{span: span{from: at}, matcher: r.matcher, recurs: true})
		}
		windows[len(windows)-1].to = at + time.Minute
	}
	const change = time.Hour
	isSkipped := span{2 * time.Hour, 3 * time.Hour}.contains
	if d.date.Equal(clocksGoAhead) && (isSkipped(r.opens) || isSkipped(r.opens+r.length)) {
		opens := min(r.opens-time.Hour, change)
		first := &silence{span: span{max(0, opens), opens + r.length}, matcher: r.matcher, recurs: true}
		return append([]*silence{first}, slices.DeleteFunc(windows, func(w *silence) bool { return w.from < dayEnds })...)
	}
	return windows
}

func (d *drawer) drawInhibitions() {
	for range pick(d, 0, 0, 0, 1, 1, 2) {
		one, other := matcher{"job", pick(d, d.jobs...).name}, matcher{"job", pick(d, d.jobs...).name}
		rule := pick(d,
			inhibition{while: one, hold: matcher{"job", "*"}}, inhibition{while: one, hold: other},
			inhibition{while: matcher{"type", failed}, hold: matcher{"type", errorRule}},
			inhibition{while: matcher{"job", ""}, hold: matcher{"job", "*"}},
			inhibition{while: matcher{"team", "economy"}, hold: matcher{"game", "*"}})
		rule.sameGame, rule.wait = d.chance(0.5), pick(d, 0, 30*time.Second, 3*time.Minute)
		d.inhibitions = append(d.inhibitions, rule)
		if d.chance(0.4) {
			rule.while, rule.hold = rule.hold, rule.while
			d.inhibitions = append(d.inhibitions, rule)
		}
	}
}

// drawReactions has someone take some of the incidents, and then perhaps let go or resolve.
func (d *drawer) drawReactions() {
	const fraction = 250 * time.Millisecond
	if len(d.sightings) == 0 {
		return
	}
	for range pick(d, 0, 0, 2, 5, 12) {
		s := pick(d, d.sightings...)
		at := s.arrives.Truncate(time.Second)
		for _, verb := range pick(d, []string{ack}, []string{ack}, []string{ack, unack}, []string{ack, resolve}, []string{ack, ack}, []string{resolve}) {
			at += d.between(2*time.Second, pick(d, time.Minute, 20*time.Minute))
			r := reaction{at: at + fraction, sighting: s, verb: verb, fixed: verb == resolve && d.chance(0.5)}
			if verb == ack {
				r.lasts = pick(d, 3*time.Minute, 20*time.Minute, 24*time.Hour)
			}
			d.reactions = append(d.reactions, r)
		}
	}
	d.reactions = slices.DeleteFunc(d.reactions, func(r reaction) bool { return d.up(r.at) != r.at })
}
