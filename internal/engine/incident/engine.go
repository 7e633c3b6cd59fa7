// Package incident turns log records into incidents. It is the core of the incident processor and
// of `jobwatch backtest`: it is given the time, and does no I/O.
package incident

import (
	"context"
	"crypto/rand"
	"hash/maphash"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/silence"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/history"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// Version is the format of the engine's parts.
const Version = 1

const (
	// An id is remembered for between one and two generations, unless max_ids comes first.
	idGeneration = 24 * time.Hour
	sweepPeriod  = time.Hour
	// maxPerTick bounds how long one call holds the state.
	maxPerTick = 2000
)

// Stats counts what the engine has seen since it was made.
type Stats struct {
	Records, Duplicates, Alerts int64
	// Undecided records made a condition fail to evaluate.
	Undecided int64
	Open      int64
}

// Engine holds every group. Its methods must not be called concurrently.
type Engine struct {
	Stats Stats

	config   Config
	rules    []*rule
	byName   map[string]*rule
	redactor redact.Redactor
	silences silence.Finder
	out      Outlet

	self     store.Cell[self]
	seen     *seen.Set
	groups   store.Table[group]
	tallies  store.Table[tally]
	reaches  store.Table[reach]
	resolved *history.History
	pollers  store.Table[poller]
	troubles store.Table[trouble]
	agents   store.Table[agent]

	keyed    *keyedHash
	seed     maphash.Seed
	byHash   map[uint64]*group
	agenda   agenda.Agenda[*group]
	waiting  map[string]map[*group]bool // for a good poll, by poller
	jobs     map[string]*job            // by name
	sweepAt  time.Time
	reporter reporter
	intake   intake
	sampler  sampler
}

// self is what the engine stores about itself.
type self struct {
	ID string `cbor:"id"`
	// Secret stands in for a missing player_key.
	Secret string `cbor:"secret"`
	// Blind is all of the downtime so far.
	Blind    time.Duration `cbor:"blind"`
	RotateAt int64         `cbor:"rotateAt"`
	Episodes uint64        `cbor:"episodes"`
	Reported int64         `cbor:"reported"`
}

// New returns an engine for a valid configuration. Load its Parts, if any are stored, and call Resume.
func New(config Config, out Outlet, silences silence.Finder) (*Engine, error) {
	e := &Engine{
		config: config, out: out, silences: silences, resolved: history.New(config.Retention),
		// Whatever names a player is private, under any name.
		redactor: redact.New(redact.Config{
			Patterns:   config.Redaction.Patterns,
			Attributes: append([]string{config.PlayerAttribute}, config.Redaction.Attributes...),
		}),
		seen: seen.NewSet(config.MaxIDs), seed: maphash.MakeSeed(), sampler: newSampler(),
		byHash: map[uint64]*group{}, waiting: map[string]map[*group]bool{}, jobs: map[string]*job{},
		byName: map[string]*rule{
			TypeOverflow: builtIn(TypeOverflow, alert.Error, 30*time.Minute,
				"There are more groups of errors than max_groups allows, so these are counted together"),
			TypeMismatch: builtIn(TypeMismatch, alert.Warning, 5*time.Minute,
				"Agents and their gateway have different rules, so counts may be wrong"),
		},
	}
	if len(config.Rules) == 0 {
		config.Rules = []Rule{NewRule()}
	}
	for _, ruleConfig := range config.Rules {
		r, err := compile(ruleConfig)
		if err != nil {
			return nil, err
		}
		e.rules, e.byName[r.Name] = append(e.rules, r), r
	}
	return e, nil
}

// Parts returns the engine's state, for a store.
func (e *Engine) Parts() map[string]store.Part {
	return map[string]store.Part{
		"self": &e.self, "seen": e.seen, "groups": &e.groups, "tallies": &e.tallies, "reaches": &e.reaches,
		"resolved": e.resolved, "pollers": &e.pollers, "troubles": &e.troubles, "agents": &e.agents,
	}
}

// Resume takes up the loaded state, under rules that may have changed, after being blind for a time.
func (e *Engine) Resume(gap clock.Gap) {
	now, blind := gap.To, gap.Duration()
	s := e.self.Get()
	if s.Blind += blind; s.ID == "" {
		s = self{ID: rand.Text(), Secret: rand.Text(), RotateAt: now.Add(idGeneration).UnixNano()}
	}
	e.self.Set(s)
	e.keyed = newKeyedHash(string(e.config.PlayerKey), s.Secret)
	e.reporter.digests = e.ruleDigests()
	for _, t := range e.troubles.All() {
		e.job(t.Alert.Job).troubles[t] = true
	}
	for key, g := range e.groups.All() {
		g.key, g.rule, g.tally, g.reach = key, e.byName[g.Rule], e.tallies.Get(key), e.reaches.Get(key)
		if g.open() {
			e.noteOpen(g)
		}
		if g.rule == nil || g.open() && e.config.Role == Agent {
			g.rule = builtIn(g.Rule, g.Severity, 0, "")
			e.close(g, now)
		} else if e.config.Role == Gateway {
			e.visitAt(g, now.UnixNano())
		}
	}
	for name := range e.jobs {
		e.tellOrphans(name)
	}
}

// Skip stops the awake clock for a gap, or keeps it going when the wall clock is set back.
func (e *Engine) Skip(gap clock.Gap) {
	s := e.self.Get()
	s.Blind += gap.Duration()
	e.self.Set(s)
	e.sweepAt, e.reporter.reportAt, e.reporter.beatAt = gap.To, gap.To, gap.To
	if e.config.Role == Gateway {
		for _, g := range e.groups.All() {
			e.visitAt(g, gap.To.UnixNano())
		}
	}
}

// awake returns the time on a clock that stands still while jobwatch is down. Quiet periods run on
// it, since blindness is not recovery.
func (e *Engine) awake(now time.Time) int64 { return now.UnixNano() - int64(e.self.Get().Blind) }

// wall reverses awake, as long as jobwatch stays up.
func (e *Engine) wall(awake int64) int64 { return awake + int64(e.self.Get().Blind) }

// Consume counts a batch whole, and then emits what it has caused.
func (e *Engine) Consume(ctx context.Context, logs plog.Logs, now time.Time) {
	var upstream []alert.Alert
	e.intake.begin(now)
	for r := range record.All(logs) {
		switch r.EventName() {
		case checkin.EventName:
			e.takeCheckIn(r, now)
			continue
		case alert.EventName:
			if a, err := alert.FromRecord(r); err == nil {
				upstream = append(upstream, a)
				continue
			}
		case ReportEventName:
			e.takeReport(r, now)
			continue
		}
		e.takeRecord(ctx, r)
	}
	e.countSetAside()
	for _, g := range e.intake.touched {
		e.settle(g, now)
	}
	e.intake.end()
	for _, a := range upstream {
		e.takeAlert(a, now)
	}
}

// Tick does what is due.
func (e *Engine) Tick(now time.Time) {
	for range maxPerTick {
		g, ok := e.agenda.PopDue(now)
		if !ok {
			break
		}
		g.due = 0
		e.review(g, now)
	}
	if e.config.Role == Agent {
		e.reportDue(now)
	}
	if !now.Before(e.sweepAt) {
		e.sweep(now)
	}
}

// Next returns when Tick is next due. Consume can bring that forward.
func (e *Engine) Next() time.Time {
	if e.config.Role == Agent {
		return agenda.Earliest(e.sweepAt, e.nextReport())
	}
	return agenda.Earliest(e.sweepAt, e.agenda.Next())
}

func (e *Engine) sweepAfterRetention(now time.Time) {
	e.sweepAt = agenda.Earliest(e.sweepAt, now.Add(max(e.config.Retention, time.Second)))
}

// sweep forgets what is too old to matter.
func (e *Engine) sweep(now time.Time) {
	e.resolved.Expire(now)
	e.sweepAt = agenda.Earliest(now.Add(sweepPeriod), e.resolved.Next())
	awake := e.awake(now)
	if s := e.self.Get(); awake >= s.RotateAt {
		e.seen.Rotate()
		s.RotateAt = awake + int64(idGeneration)
		e.self.Set(s)
	}
	for source, p := range e.pollers.All() {
		if awake >= p.GoneAt {
			e.pollers.Delete(source)
			delete(e.waiting, source)
		}
	}
	for key, a := range e.agents.All() {
		if awake >= a.ForgetAt {
			e.agents.Delete(key)
		}
	}
	for _, t := range e.troubles.All() {
		if awake >= t.ForgetAt {
			e.forgetTrouble(t, now)
		}
	}
}
