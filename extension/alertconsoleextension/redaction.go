package alertconsoleextension

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"go.opentelemetry.io/collector/confmap"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/wiring"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

var _ console.RedactionPool = (*alertConsole)(nil)

func (c *alertConsole) Redaction() *redact.Pool { return &c.ledger.redaction }

// poolRedaction gathers the rules of every component, so that the first to start already has those of the last.
func (c *alertConsole) poolRedaction(w wiring.Wiring) error {
	for _, each := range w.Components() {
		if !each.Is(wiring.Incident) && !each.Is(wiring.Heartbeat) && !each.Is(wiring.Webhook) && !each.Is("log_poll") && !each.Is("log_tail") {
			continue // Another's `redaction` may mean something else.
		}
		var keys struct {
			Redaction       redact.Config `mapstructure:"redaction"`
			PlayerAttribute string        `mapstructure:"player_attribute"`
		}
		if err := each.Config.Unmarshal(&keys, confmap.WithIgnoreUnused()); err != nil {
			return fmt.Errorf("read the redaction of %s: %w", each.ID, err)
		}
		keys.Redaction.Attributes = append(keys.Redaction.Attributes, keys.PlayerAttribute)
		c.Redaction().Add(keys.Redaction)
	}
	return nil
}

// withPseudonyms returns matchers in which each private value has given way to a pseudonym.
func withPseudonyms(match matcher.Matcher, r redact.Redactor) matcher.Matcher {
	match = maps.Clone(match)
	for name, pattern := range match.Without(matcher.Destination) {
		match[name] = pattern.Map(func(glob string) string { return withPseudonym(name, glob, r) })
	}
	return match
}

func withPseudonym(name, glob string, r redact.Redactor) string {
	parts := strings.Split(glob, "*")
	for i, part := range parts {
		parts[i] = cmp.Or(r.Pseudonym(alert.AttributeOf(name), part), part)
	}
	return strings.Join(parts, "*")
}
