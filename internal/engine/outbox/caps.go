package outbox

import "github.com/jobwatch/jobwatch/internal/plumbing/retry"

// Caps limit an alert's attempts, the first included, by the class of their answer. Timeouts count
// as Network.
type Caps struct {
	RateLimited int `mapstructure:"rate_limited"`
	ServerError int `mapstructure:"server_error"`
	Network     int `mapstructure:"network"`
	// Total, unless it is 0, caps the classes together.
	Total int `mapstructure:"total"`
}

// spent counts the attempts that a row has used of its [Caps].
type spent struct {
	RateLimited int32 `cbor:"1,keyasint,omitempty"`
	ServerError int32 `cbor:"2,keyasint,omitempty"`
	Network     int32 `cbor:"3,keyasint,omitempty"`
}

func (s *spent) total() int { return int(s.RateLimited + s.ServerError + s.Network) }

// add counts an attempt, and returns whether it was the last that the caps allow.
func (s *spent) add(class retry.Class, caps Caps) (last bool) {
	count, limit := &s.Network, caps.Network
	switch class {
	case retry.RateLimited:
		count, limit = &s.RateLimited, caps.RateLimited
	case retry.ServerError:
		count, limit = &s.ServerError, caps.ServerError
	}
	*count++
	return int(*count) >= limit || caps.Total > 0 && s.total() >= caps.Total
}
