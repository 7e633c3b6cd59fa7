package schedule

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	robfig "github.com/robfig/cron/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const slotsCompared = 5

// Both evaluators lose slots that do exist where the clocks change at midnight or by two hours, as
// robfig/cron does at a change by half an hour, and systemd at Ireland's. Such a lost run is worth its alert.
const commonZones = "UTC Europe/Berlin Europe/London America/New_York America/St_Johns Asia/Kathmandu Australia/Sydney Pacific/Auckland"

var (
	kubernetesZones = strings.Fields(commonZones + " Europe/Dublin")
	systemdZones    = strings.Fields(commonZones + " Australia/Lord_Howe")
)

// generator makes expressions, a few of them invalid.
type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// field joins a range with to, and gives a star half of the time.
func (g generator) field(low, high int, to string, stars ...string) string {
	if g.IntN(2) == 0 {
		return g.pick(stars...)
	}
	terms := make([]string, 1+g.IntN(5)/3)
	for i := range terms {
		first := low + g.IntN(high-low+1)
		if g.IntN(3) == 0 {
			first = low + g.IntN(4) // The clocks change in the small hours.
		}
		last, step := first+g.IntN(high-first+1), 1+g.IntN(high/3%20+1)
		if g.IntN(40) == 0 {
			last, step = low+g.IntN(high-low+3), g.IntN(high%100+2)
		}
		terms[i] = g.pick(fmt.Sprint(first), fmt.Sprintf("%02d", last), fmt.Sprint(first, to, last), fmt.Sprint(first, to, last, "/", step), fmt.Sprint(first, "/", step))
	}
	return strings.Join(terms, ",")
}

// moment is most often shortly before the clocks change.
func (g generator) moment(zone *time.Location) time.Time {
	at := time.Date(2027, 1, 1, 0, 0, g.IntN(8*365*86400), 0, time.UTC)
	if _, change := at.In(zone).ZoneBounds(); change.Year() > 2026 && change.Year() < 2036 && g.IntN(4) > 0 {
		return change.Add(-time.Duration(1+g.IntN(1<<(10+g.IntN(8)))) * time.Second).UTC()
	}
	return at
}

func slotsOf(next func(time.Time) time.Time, at time.Time) (slots []time.Time) {
	for at = next(at); !at.IsZero() && len(slots) < slotsCompared; at = next(at) {
		slots = append(slots, at.UTC())
	}
	return slots
}

func TestKubernetesAgreesWithRobfigCron(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	compared := 0
	for range 10_000 {
		name := g.pick(kubernetesZones...)
		zone, err := Zone(name)
		require.NoError(t, err)
		expression := strings.Join([]string{
			g.field(0, 59, "-", "*", "*/15", "0"), g.field(0, 23, "-", "*", "*/2", "?"), g.field(1, 31, "-", "*", "*", "?", "*/1", "*/2"),
			g.pick("*", "*", "*", "jan-Jun", g.field(1, 12, "-", "*/3")), g.field(0, 6, "-", "*", "*", "?", "*/2", "MON-fri", "sun"),
		}, " ")
		if g.IntN(10) == 0 {
			expression = g.pick("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly", "@reboot", "@every 90m", "@every 1.5s")
		}
		at := g.moment(zone)
		// Kubernetes hands spec.timeZone to the library in this way.
		theirs, theirsErr := robfig.ParseStandard("TZ=" + name + " " + expression)
		if g.IntN(4) == 0 {
			expression, name = g.pick("TZ=", "CRON_TZ=")+name+" "+expression, "Asia/Tokyo"
		}
		cron, err := Parse(expression, Kubernetes, name)
		if theirsErr != nil || theirs.Next(at).IsZero() {
			assert.Error(t, err, expression)
			continue
		}
		require.NoError(t, err)
		compared++
		assert.Equal(t, fmt.Sprint(slotsOf(theirs.Next, at)), fmt.Sprint(slotsOf(cron.Next, at)), "%q in %s after %s", expression, zone, at)
	}
	t.Logf("%d valid expressions compared", compared)
	assert.Greater(t, compared, 7000)
}

func (g generator) calendarEvent() string {
	field := func(low, high int) string { return g.field(low, high, "..", "*") }
	weekdays := g.pick("", "", "", "", "", "Sun", "mon..FRI", "Sat,Sunday", "Mon-Sun", "Tue,Thu..Sat,", g.pick("Fri..Mon", "Wednesday", "Tues"))
	date := g.pick("", "", "*-*-*", "*-"+field(1, 31), field(1, 12)+"-"+field(1, 31), "*-"+field(1, 12)+"~"+field(1, 23),
		g.pick(field(2027, 2036), field(27, 36))+"-"+field(1, 12)+"-"+field(1, 31))
	clock := field(0, 23) + ":" + g.field(0, 59, "..", "*", "0", "30", "0/20") + g.pick("", "", ":00", ":"+field(0, 59), g.pick(":1.5", ":10.25/7.5", ":*/5"))
	event := strings.Join(strings.Fields(weekdays+" "+date+" "+g.pick(clock, clock, clock, "")), " ")
	if event == "" {
		event = g.pick("minutely", "hourly", "Daily", "weekly", "monthly", "quarterly", "semiannually", "yearly", "annually", "@2100000000", "nightly")
	}
	return event
}

// eitherPass finds an hour such as 1/5, and a time on a day such as ~4. When the clocks go back, systemd
// may put their slots in either pass of the repeated hour.
var eitherPass = regexp.MustCompile(`(^|[ ,])\d+/\d+[\d.,/]*:|~.*:`)

var elapses = regexp.MustCompile(`(?m)^ *(?:Next elapse|Iter\. #\d+|Iteration #\d+): .*?(?:\n *\(in UTC\): )?\w+ (\S+ \S+) UTC$`)

// askSystemd returns the slots of each event that systemd accepts, and its complaints.
func askSystemd(t *testing.T, program, zone string, at time.Time, events []string) (map[string][]time.Time, string) {
	args := []string{"calendar", "--iterations=" + strconv.Itoa(slotsCompared), "--base-time=@" + strconv.FormatInt(at.Unix(), 10), "--"}
	slots := map[string][]time.Time{}
	cmd := exec.Command(program, append(args, events...)...)
	var complaints strings.Builder
	cmd.Env, cmd.Stderr = []string{"TZ=" + zone}, &complaints
	output, err := cmd.Output() // It fails if any event is invalid.
	require.NotEmpty(t, output, err)
	for block := range strings.SplitSeq(string(output), "\n\n") {
		heading, _, _ := strings.Cut(strings.TrimSpace(block), "\n")
		_, event, _ := strings.Cut(heading, "form: ")
		slots[event] = nil
		for _, match := range elapses.FindAllStringSubmatch(block, -1) {
			slot, err := time.Parse(time.DateTime, match[1])
			require.NoError(t, err)
			slots[event] = append(slots[event], slot)
		}
	}
	return slots, complaints.String()
}

func TestSystemdAgreesWithSystemdAnalyze(t *testing.T) {
	program := testbed.Program(t, "systemd-analyze", "run .ci/install/packaging.sh")
	g := generator{rand.New(rand.NewPCG(1, 2))}
	compared := 0
	for range 140 {
		name := g.pick(systemdZones...)
		zone, err := Zone(name)
		require.NoError(t, err)
		at, events := g.moment(zone), make([]string, 50)
		for i := range events {
			events[i] = g.calendarEvent()
		}
		events[0] += " " + name
		events[1] += " utc"
		theirs, complaints := askSystemd(t, program, name, at, events)
		for _, event := range events {
			_, change := at.In(zone).ZoneBounds()
			gaveUp := strings.Contains(complaints, "next elapse for '"+event+"'")
			if gaveUp || change.After(at) && change.Year() < 2038 && eitherPass.MatchString(event) {
				continue
			}
			want, valid := theirs[event]
			cron, err := Parse(event, Systemd, name)
			if err != nil {
				assert.Empty(t, want, err)
				continue
			}
			assert.True(t, valid, "systemd refuses %q", event)
			compared++
			from := at
			if len(want) > 0 && want[0].Equal(at) { // It is a fraction of a second later.
				from = at.Add(-time.Second)
			}
			assert.Equal(t, fmt.Sprint(want), fmt.Sprint(slotsOf(cron.Next, from)), "%q in %s after %s", event, name, at)
		}
	}
	t.Logf("%d valid expressions compared", compared)
	assert.Greater(t, compared, 4000)
}

func TestATimersEventsAddUp(t *testing.T) {
	cron, err := Parse("2020-01-01; Mon 03:00 UTC; 12:00", Systemd, "Asia/Tokyo")
	require.NoError(t, err)
	sunday := time.Date(2027, 1, 3, 12, 0, 0, 0, time.UTC)
	assert.Equal(t, []time.Time{sunday.Add(15 * time.Hour), sunday.Add(39 * time.Hour)}, slotsOf(cron.Next, sunday)[:2])
}

func TestErrorsNameTheCause(t *testing.T) {
	for _, c := range [][3]string{
		{Debian, "0 3 * * Mon-Sun", "never runs it; end it with 7"}, // As Debian's cron 3.0pl1-162 was seen to.
		{Systemd, "0 3 * * *", `it must be like "Mon..Fri`},
		{Systemd, "", `it must be like "Mon..Fri`},
		{Systemd, "*:*/5", `the minute "*/5" must be like`},
		{Systemd, "24:00", `the hour "24" must be from 0 to 23`},
		{Systemd, "daily CEST", `timezone is "CEST"`},
		{Systemd, "02-30", "no date matches it"},
		{Kubernetes, "TZ=UTC", "empty"},
		{Kubernetes, "TZ=UTC TZ=UTC", "one zone"},
		{Kubernetes, ", * * * *", "no date matches it"},
		{Kubernetes, "0 0 * * 7", "above maximum (6)"},
	} {
		_, err := Parse(c[1], c[0], "")
		assert.ErrorContains(t, err, c[2], c[1])
	}
}
