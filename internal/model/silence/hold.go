package silence

import (
	"fmt"

	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// Hold returns the hold that the silence puts on an alert. Its detail names the silence.
func (s Silence) Hold() hold.Hold {
	return hold.Hold{Reason: hold.Silenced, Detail: fmt.Sprintf("silence %s (%s) covers it", s.ID, s.Matchers()), Until: s.End}
}
