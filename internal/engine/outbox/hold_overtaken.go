package outbox

import (
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

var overtaken = folded("its incident's resolve arrived before it")

// holdOvertakenFiring holds what comes after its resolve, and would reopen the incident for good.
func holdOvertakenFiring(r review) hold.Hold {
	if newest := r.stream.newest(); r.arriving && newest != r.row && newest.Status == alert.Resolved {
		return overtaken
	}
	return hold.Hold{}
}
