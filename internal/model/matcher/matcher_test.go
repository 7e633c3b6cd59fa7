package matcher_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

func parse(t *testing.T, words ...string) matcher.Matcher {
	t.Helper()
	m, err := matcher.Parse(words)
	require.NoError(t, err, words)
	return m
}

func TestAMatcherHoldsIfAllOfItsPairsDo(t *testing.T) {
	a := &alert.Alert{
		Job: "jobs/settle[1]", Game: "arena-eu", Count: 7, NodeNames: []string{"node-3"}, Severity: alert.Error,
		ScheduledAt: time.Date(2026, 10, 18, 12, 0, 0, 0, time.UTC), Labels: map[string]string{"team": "economy", "job": "label", "host": "h1"},
	}
	for _, text := range []string{
		"game=arena-eu", "GAME=arena-*", "game.name=*-eu", "job=*settle[1]", "job=j*s*t*]", "count=7", "nodeNames=node-3", "scheduledAt=2026-10-18T*",
		"team=economy game=*", "labels.job=label", "deployment=", "game=kart,arena-eu", "game!=kart", "region!=eu", "region!=*",
		"game=arena-* game!=arena-us", "severity=ERROR", "host=h1",
	} {
		assert.True(t, parse(t, text).Matches(a), text)
		assert.Empty(t, parse(t, text).Mismatch(a), text)
	}
	for _, text := range []string{
		"game=arena", "game=arena-e?", "game=arena-eu*u", "job=jobs/settle1", "job=label", `job=\`, "game=arena-eu team=social", "region=eu",
		"firstSeen=0*", "deployment=*", "gmae=**", "game!=kart,arena-*", "deployment!=",
	} {
		assert.False(t, parse(t, text).Matches(a), text)
	}
	assert.Equal(t, "team", parse(t, "game=arena-eu team=social zone=a").Mismatch(a))
	assert.Equal(t, []string{"labels.job", "team"}, parse(t, "game=a team=b labels.job=c").Labels())
}

func TestPairsAreReadAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		`game="x"`: "game=x", "game='x'": "game=x", "game==x": "game=x", " game = x ": "game=x", "game=a, b": "game=a,b", "game=a,": "game=a",
		"game=a job=b": "game=a job=b", "game=a, job=b": "game=a job=b", "game=a\r\n\r\njob != b\r\n": "game=a job!=b",
		`{game="a", job!="b"}`: "game=a job!=b", `game="a" , "b"`: "game=a,b", "job=a=b": `job="a=b"`, "job= game=a": `game=a job=""`,
		"summary=disk is full": `summary="disk is full"`, `summary="a, b=c"`: `summary="a, b=c"`, `job="C:\jobs"`: `job=C:\jobs`,
		"game!=a game!=b": "game!=a,b", `job="say \"hi\""`: `job="say \"hi\""`, "job=it's": `job="it's"`,
	} {
		m := parse(t, typed)
		assert.Equal(t, want, m.String(), typed)
		assert.Equal(t, m, parse(t, m.String()), typed)
	}
	for typed, cause := range map[string]string{
		"game": "NAME=VALUE", "=x": "NAME=VALUE", "game=~x.*": "regular expressions", "game!~x": "regular expressions",
		`game="x`: "quote", `game="x"y`: "quote", "game=a\ngame=b": "game=a,b",
	} {
		_, err := matcher.Parse([]string{typed})
		assert.ErrorContains(t, err, cause, typed)
	}
}

type route struct {
	Match matcher.Matcher `mapstructure:"match"`
}

func fromYAML(t *testing.T, text string) (r route, err error) {
	t.Helper()
	retrieved, err := confmap.NewRetrievedFromYAML([]byte("match: " + text))
	require.NoError(t, err)
	conf, err := retrieved.AsConf()
	require.NoError(t, err)
	return r, check.Unmarshal(conf, &r)
}

func TestAMatcherIsTheSameInYAMLAndJSON(t *testing.T) {
	r, err := fromYAML(t, `{Game: [a, b], job: {not: x}, team: economy, shard: 7, service.name: {is: "a*", not: [ab]}, deployment: ""}`)
	require.NoError(t, err)
	assert.Equal(t, `deployment="" game=a,b job!=x service.name=a* service.name!=ab shard=7 team=economy`, r.Match.String())

	var again route
	conf := confmap.New()
	require.NoError(t, conf.Marshal(r))
	require.NoError(t, conf.Unmarshal(&again))
	assert.Equal(t, r, again, "the console reads the configuration as the collector has written it again")

	data, err := json.Marshal(r.Match)
	require.NoError(t, err)
	assert.Contains(t, string(data), `"team":"economy"`)
	require.NoError(t, json.Unmarshal(data, &again.Match))
	assert.Equal(t, r, again)

	for text, cause := range map[string]string{
		"{deployment: 1.10}": "quotes", "{game: }": "no value", "{game: []}": "empty list", "{game: {nto: a}}": "nto", "{game: a, GAME: b}": "twice", //nolint:misspell // on purpose
	} {
		_, err := fromYAML(t, text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestWhatIsSurelyAMistakeIsRefusedWithItsMend(t *testing.T) {
	for text, mend := range map[string]string{
		"gmae=x": "did you mean game?", "severty=error": "severity?", "error_class=x": "errorClass?", "jobs=x": "labels.jobs", "destinaton=x": "destination?", //nolint:misspell // on purpose
		"severity=eror": "critical, error", "severity!=warn": "warning", "status=resolved": "firing", "novelty=old": "regressed",
		"game=a game!=a": "never match", "game=a-* game!=a*": "never match", "severity!=*": "never match", "destination=x": "only a silence",
	} {
		assert.ErrorContains(t, parse(t, text).Validate(), mend, text)
	}
	for _, text := range []string{"team=a name=b cost=c region=d env=e tier=f service=g", "labels.gmae=x", "severity=crit*", "game=a* game!=ab"} {
		assert.NoError(t, parse(t, text).Validate(), text)
	}
	assert.NoError(t, parse(t, "county=x").Check(func(name string) bool { return name == "county" }))
}

func TestAnIndexMissesNoMatcherAndOffersFew(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	shapes := []string{"type=error job=j%d", "job=j%d*", "game=g1 job=j%d,k", "game=g%d job!=j1", "team=t%d", "job=*j%d", "game=*g*%d,k job=*", "job=*j%d* game!=g1"}
	matchers := []matcher.Matcher{{}, parse(t, "job=*1"), parse(t, "job!=j1"), parse(t, "job="), parse(t, "team=,*x"), parse(t, "job=*x,*")}
	for range 1000 {
		matchers = append(matchers, parse(t, fmt.Sprintf(shapes[random.IntN(len(shapes))], random.IntN(300))))
	}
	var index matcher.Index[int]
	for i, m := range matchers {
		index.Add(m, i)
	}
	offered := 0
	for range 200 {
		a := &alert.Alert{Type: "error", Job: fmt.Sprint("j", random.IntN(300)), Game: fmt.Sprint("g", random.IntN(300))}
		candidates := slices.Collect(index.Candidates(a))
		for i, m := range matchers {
			require.True(t, !m.Matches(a) || slices.Contains(candidates, i), m)
		}
		offered += len(candidates)
	}
	assert.Less(t, offered/200, 30)
}
