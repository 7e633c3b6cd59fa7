package alertconsoleextension

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// faults returns the keys of those on either side.
func (r row) faults() []string {
	keys := slices.Clone(r.Faults)
	if r.failure != nil {
		keys = append(keys, r.failure.Faults...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// listEpisodes answers with the other incidents that have had one of an incident's faults, newest first.
func (c *alertConsole) listEpisodes(r *http.Request) (any, error) {
	key := r.PathValue("key")
	incident, found := c.sources.rows().get(key)
	if !found {
		return nil, refusal(http.StatusNotFound, "no incident that is still kept has the key %q", key)
	}
	var episodes []console.Episode
	for _, source := range sourcesOf[console.FaultSource](&c.sources) {
		own, err := source.Episodes(r.Context(), incident.faults())
		if err != nil {
			return nil, err
		}
		episodes = append(episodes, own...)
	}
	others := otherEpisodes(episodes, incident)
	return console.List[console.Episode]{Total: len(others), Items: others}, nil
}

// otherEpisodes returns one episode for each row but the given one, newest first. A row has several if
// it had several faults, as a failed run and its errors do.
func otherEpisodes(episodes []console.Episode, but row) []console.Episode {
	slices.SortFunc(episodes, func(a, b console.Episode) int {
		return cmp.Or(b.FirstSeen.Compare(a.FirstSeen), cmp.Compare(a.IncidentKey, b.IncidentKey))
	})
	listed, others := map[string]bool{but.IncidentKey: true, but.Joined: true}, []console.Episode{}
	for _, e := range episodes {
		if e.Joined != e.IncidentKey {
			listed[e.Joined] = true
		}
	}
	for _, e := range episodes {
		if !listed[e.IncidentKey] {
			listed[e.IncidentKey], others = true, append(others, e)
		}
	}
	return others
}

// markFixed marks all the faults of some rows, in whichever component remembers each.
func (s *sources) markFixed(ctx context.Context, fixed []row) error {
	var incidents []console.Incident
	for _, r := range fixed {
		r.Faults = r.faults()
		incidents = append(incidents, r.Incident)
	}
	for _, source := range sourcesOf[console.FaultSource](s) {
		if err := source.MarkFixed(ctx, incidents); err != nil {
			return err
		}
	}
	return nil
}

// narrowByNovelty adds `deployment` and `novelty` to a [console.Query.Match], which may be nil.
func narrowByNovelty(match func(alert.Alert) bool, values url.Values) (func(alert.Alert) bool, error) {
	deployment := strings.TrimSpace(values.Get("deployment"))
	novelties := strings.Fields(strings.ReplaceAll(strings.ToLower(values.Get("novelty")), ",", " "))
	for _, novelty := range novelties {
		if err := check.OneOf("novelty", novelty, string(alert.New), string(alert.Recurring), string(alert.Regressed)); err != nil {
			return nil, refusal(http.StatusBadRequest, "%v", err)
		}
	}
	if deployment == "" && len(novelties) == 0 {
		return match, nil
	}
	return func(a alert.Alert) bool {
		// A fault is still one that a release brought when it has gone on under the next.
		brought := a.Novelty == alert.New && a.FirstDeployment == deployment
		isOnDeployment := deployment == "" || a.Deployment == deployment || brought
		hasNovelty := len(novelties) == 0 || slices.Contains(novelties, string(a.Novelty))
		return isOnDeployment && hasNovelty && (match == nil || match(a))
	}, nil
}
