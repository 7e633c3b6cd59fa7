package incident

import (
	"errors"
	"fmt"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/engine/inhibition"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// The roles.
const (
	Gateway = "gateway"
	Agent   = "agent"
)

const minPlayerKey = 16

// Config is the processor's configuration, apart from its storage.
type Config struct {
	Counting counting.Config `mapstructure:",squash"`

	Role string `mapstructure:"role"`
	// Node is an agent's name, and CheckInInterval how often it says that it is alive.
	Node            string        `mapstructure:"node"`
	CheckInInterval time.Duration `mapstructure:"checkin_interval"`
	// SameThresholds tells an agent that its rules' thresholds are the gateway's.
	SameThresholds bool `mapstructure:"same_thresholds"`

	// MergeJobFailures makes one incident of a failed run and the errors that it logged.
	MergeJobFailures bool          `mapstructure:"merge_job_failures"`
	Retention        time.Duration `mapstructure:"retention"`

	Inhibit []inhibition.Rule `mapstructure:"inhibit"`
}

// NewConfig returns the defaults.
func NewConfig() Config {
	return Config{
		Counting: counting.NewConfig(), Role: Gateway, CheckInInterval: 15 * time.Second,
		MergeJobFailures: true, Retention: 7 * 24 * time.Hour,
	}
}

// Check says all that is wrong, as [counting.Config.Check] does.
func (c Config) Check() error {
	errs := []error{
		c.Counting.Check(),
		check.OneOf("role", c.Role, Gateway, Agent),
		check.AtLeast("checkin_interval", c.CheckInInterval, time.Second),
		check.AtLeast("retention", c.Retention, 0),
	}
	for i, rule := range c.Inhibit {
		errs = append(errs, check.Key(fmt.Sprint("inhibit::", i), rule.Check()))
	}
	if c.CheckInInterval > checkin.MaxAgentInterval {
		errs = append(errs, fmt.Errorf("checkin_interval is %v, and must be at most %v", c.CheckInInterval, checkin.MaxAgentInterval))
	}
	if key := c.Counting.PlayerKey; len(key) < minPlayerKey && (key != "" || c.Role == Agent) {
		errs = append(errs, fmt.Errorf("player_key must be a secret of at least %d characters, the same on the gateway and every agent", minPlayerKey))
	}
	return errors.Join(errs...)
}
