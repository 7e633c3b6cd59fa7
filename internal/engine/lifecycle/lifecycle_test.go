package lifecycle

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/silence"
)

var noon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return noon.Add(time.Duration(n) * time.Minute) }

// span is from one minute until another.
type span struct{ from, to int }

func (s span) has(at time.Time) bool { return !at.Before(minute(s.from)) && at.Before(minute(s.to)) }

// fakeConsole has at most one silence and one pause, both of the job "settle".
type fakeConsole struct {
	silence, pause span
	starting       bool
}

func (c *fakeConsole) Silences(at, _ time.Time) silence.List {
	if !c.silence.has(at) {
		return silence.List{}
	}
	return silence.NewList(silence.Silence{ID: "s1", Match: matcher.Of(map[string]string{"job": "settle"}), Start: minute(c.silence.from), End: minute(c.silence.to)})
}

func (c *fakeConsole) Paused(_, _ string, at time.Time) bool { return c.pause.has(at) }
func (*fakeConsole) Tolerated(_, _ string, _, _ time.Time) console.Tolerated {
	return console.Tolerated{}
}

func (c *fakeConsole) PauseState() console.PauseState {
	return console.PauseState{Complete: !c.starting}
}

// story is an incident under review. Its steps are by the minute at which they happen.
type story struct {
	console fakeConsole
	facts   Facts
	steps   map[int]func(*Facts)
}

// fails is a failure that happened at that minute.
func fails(at int) func(*Facts) {
	return func(f *Facts) {
		if f.Count == 0 {
			f.First = minute(at)
		}
		f.Count++
		f.Last = minute(at)
	}
}

// play reviews the incident only when an engine would: at a step, when the lifecycle has asked for
// it, and when a silence or pause changes. It returns the timeline after the opening.
func (s story) play() (decisions []string) {
	l := New(Settings{Console: &s.console, Emit: func(alert.Alert) {}}, map[string]store.Part{})
	s.facts.Job, s.facts.Alerts = "settle", func() []alert.Alert { return []alert.Alert{{Job: "settle"}} }
	inc, next := l.Open("type", "group", "it failed", noon), time.Time{}
	for n := range 200 {
		step, now := s.steps[n], minute(n)
		if step != nil {
			step(&s.facts)
		}
		changed := n == s.console.silence.from || n == s.console.pause.from || n == s.console.pause.to
		if s.facts.Count > 0 && (step != nil || changed || now.Equal(next)) {
			outcome := l.Review(&inc, s.facts, now)
			next = outcome.Next
			if outcome.Told {
				s.facts.News = ""
			}
		}
	}
	for _, d := range inc.Timeline[1:] {
		decisions = append(decisions, fmt.Sprintf("%v %s: %s", time.UnixMilli(d.At).Sub(noon).Minutes(), d.Kind, d.Why))
	}
	return decisions
}

func TestWhenAnIncidentIsTold(t *testing.T) {
	type steps = map[int]func(*Facts)
	const (
		isNew      = " told: it has opened"
		reminder   = " told: it has failed again, and a reminder is due"
		silenced   = " held: silenced: silence s1 (job=settle) covers it"
		released   = " told: its hold has ended, and it is still open"
		recurrence = " held: silenced: " + awaitingRecurrence
		nextRun    = " held: silenced: " + awaitingRun
	)
	logged, window := Facts{MayHavePassed: true, Severity: alert.Error}, fakeConsole{silence: span{10, 60}}
	for name, test := range map[string]struct {
		story story
		want  []string
	}{
		"at once, and once": {story{steps: steps{1: fails(1), 2: fails(2)}}, []string{"1" + isNew}},
		"after gathering":   {story{facts: Facts{NotBefore: minute(5)}, steps: steps{1: fails(1)}}, []string{"5" + isNew}},
		"a reminder needs another failure": {
			story{facts: Facts{Remind: time.Hour}, steps: steps{1: fails(1), 5: fails(5)}}, []string{"1" + isNew, "61" + reminder},
		},
		"news does not wait for a reminder": {
			story{facts: Facts{Remind: time.Hour}, steps: steps{1: fails(1), 5: func(f *Facts) { f.News = "more" }}},
			[]string{"1" + isNew, "5 told: more"},
		},
		"nor does a higher severity": {
			story{facts: logged, steps: steps{1: fails(1), 5: func(f *Facts) { f.Severity = alert.Critical }}},
			[]string{"1" + isNew, "5 told: its severity has risen"},
		},
		"a broken job, when its silence ends": {
			story{console: window, steps: steps{20: fails(20)}}, []string{"20" + silenced, "60" + released},
		},
		"also if it was told before the silence": {
			story{console: window, steps: steps{1: fails(1)}}, []string{"1" + isNew, "10" + silenced, "60" + released},
		},
		"a job that soon runs again, when that run fails": {
			story{console: window, facts: Facts{NextRun: minute(70)}, steps: steps{20: fails(20), 71: fails(71)}},
			[]string{"20" + silenced, "60" + nextRun, "71" + released},
		},
		"or when that run has not decided": {
			story{console: window, facts: Facts{NextRun: minute(70)}, steps: steps{20: fails(20), 80: func(f *Facts) { f.NextRun = minute(90) }}},
			[]string{"20" + silenced, "60" + nextRun, "85" + released},
		},
		"logged errors, when they recur after their silence": {
			story{console: window, facts: logged, steps: steps{20: fails(20), 70: fails(30), 90: fails(90)}},
			[]string{"20" + silenced, "60" + recurrence, "90" + released},
		},
		"not if they only arrive after it": {story{console: window, facts: logged, steps: steps{70: fails(30)}}, []string{"70" + recurrence}},
		"but if they began before it": {
			story{console: window, facts: logged, steps: steps{20: fails(5), 21: fails(21)}}, []string{"20" + silenced, "60" + released},
		},
		"critical errors, when their silence ends": {
			story{console: window, facts: Facts{MayHavePassed: true, Severity: alert.Critical}, steps: steps{20: fails(20)}},
			[]string{"20" + silenced, "60" + released},
		},
		"a pause is a silence": {
			story{console: fakeConsole{pause: span{10, 60}}, facts: logged, steps: steps{20: fails(20), 90: fails(90)}},
			[]string{"20 held: silenced: its job is paused", "60" + recurrence, "90" + released},
		},
		"a pause lasts until every component has started": {
			story{console: fakeConsole{pause: span{10, 60}, starting: true}, steps: steps{20: fails(20)}},
			[]string{"20 held: silenced: its job is paused"},
		},
		"what has passed the holds upstream is not held again": {
			story{console: window, facts: Facts{PassedHolds: true}, steps: steps{20: fails(20)}}, []string{"20" + isNew},
		},
		"ever new causes are told together": {
			story{steps: steps{1: fails(1), 2: func(f *Facts) { f.News, f.Causes = "another", freeCauses+1 }}},
			[]string{"1" + isNew, "2 held: folded: its job fails in ever new ways, so those are told together", "16 told: another"},
		},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, test.want, test.story.play()) })
	}
}

func TestOnlyWhatWasToldIsResolvedAndNothingHoldsThat(t *testing.T) {
	var emitted []string
	link := &fakeConsole{silence: span{10, 60}}
	l := New(Settings{Console: link, Emit: func(a alert.Alert) { emitted = append(emitted, fmt.Sprint(a.Status, a.Version)) }}, map[string]store.Part{})
	facts := Facts{Count: 1, Alerts: func() []alert.Alert { return []alert.Alert{{Job: "settle"}} }}
	told, held := l.Open("type", "group", "", noon), l.Open("type", "group", "", noon)
	assert.NotEqual(t, told.Key, held.Key)

	l.Review(&told, facts, noon)
	l.Review(&held, facts, minute(20))
	l.Resolve(&told, facts.Alerts()[0], "", minute(30))
	l.Resolve(&held, facts.Alerts()[0], "", minute(30))
	assert.Equal(t, []string{"firing1", "resolved2"}, emitted)
	assert.Equal(t, minute(60), held.View(alert.Alert{}, alert.Resolved).Hold.Until)
}

func TestATimelineKeepsItsStartAndItsLatestDecisions(t *testing.T) {
	logged := 0
	l := New(Settings{Log: func(string, Decision) { logged++ }}, map[string]store.Part{})
	inc := l.Open("type", "group", "0", noon)
	for i := 1; i < 100; i++ {
		l.Note(&inc, Told, fmt.Sprint(i), noon)
	}
	require.Len(t, inc.Timeline, maxDecisions)
	assert.Equal(t, []string{"0", "3", "80", "99"}, []string{inc.Timeline[0].Why, inc.Timeline[3].Why, inc.Timeline[4].Why, inc.Timeline[23].Why})
	assert.Equal(t, 100, logged)
}

func TestAHoldWatchPollsOnlyWhileSomethingCouldBeLetGo(t *testing.T) {
	var watch HoldWatch
	link := &fakeConsole{silence: span{10, 60}}
	watch.Update(link, noon)
	assert.False(t, watch.Update(link, minute(1)))
	assert.Zero(t, watch.Next())
	assert.True(t, watch.Update(link, minute(10)))
	assert.Equal(t, minute(10).Add(holdPoll), watch.Next())
	link.silence.to = 11
	assert.True(t, watch.Update(link, minute(11)))
}
