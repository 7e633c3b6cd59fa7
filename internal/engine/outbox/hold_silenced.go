package outbox

import (
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// holdWhileSilenced holds a firing that a silence covers, and names the one that ends last.
func holdWhileSilenced(r review) hold.Hold {
	if !r.row.tells() {
		return hold.Hold{}
	}
	if r.alert.Type == TypeDigest {
		return r.silences.HoldDigest(r.alert, r.row.Members)
	}
	return r.silences.Hold(r.alert)
}
