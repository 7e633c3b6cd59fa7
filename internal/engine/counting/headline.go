package counting

import (
	"cmp"
	"strconv"

	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

// Headline says in one line what failed and why, for an alert about the group.
func (g *Group) Headline(a alert.Alert) string {
	what, game := a.Labels[record.Service], a.Game
	switch {
	case a.Job != "" && a.Count == 1:
		what = a.Job + " failed once"
	case a.Job != "":
		what = a.Job + " failed " + alert.Plural(a.Count, "time")
	case what != "" && g.Why == "":
		what += " logged " + alert.Plural(a.Count, "error")
	case what == "" && g.Why != "" && game != "":
		what, game = game, ""
	}
	var where string
	if game != "" {
		where += " on " + game
	}
	if a.Nodes > 1 {
		where += " across " + strconv.FormatInt(a.Nodes, 10) + " nodes"
	}
	if environment := a.Labels[record.Environment]; environment != "" {
		where += " in " + environment
	}
	if where != "" || g.Why == "" {
		what = cmp.Or(what, alert.Plural(a.Count, "error"))
	}
	return cause.Headline(what+where, g.Why)
}
