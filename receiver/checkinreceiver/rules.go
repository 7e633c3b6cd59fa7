package checkinreceiver

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
)

// fillRules takes from the query a run's items and the rules by which its job is judged, where the
// check-in has none. An empty value is none, since that is what an unset shell variable gives.
func fillRules(c *checkin.CheckIn, query url.Values) error {
	var errs []error
	number := func(key string) (n int64, given bool) {
		text := strings.TrimSpace(query.Get(key)) // wc may pad its count.
		if text == "" {
			return 0, false
		}
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < 0 {
			errs = append(errs, fmt.Errorf("%s is %.40q, and must be a whole number from 0", key, text))
		}
		return n, true
	}
	fill := func(field *int64, key string) {
		n, _ := number(key)
		*field = cmp.Or(*field, n)
	}

	s := &c.Schedule
	fill(&s.FailAfter, "fail_after")
	fill(&s.RecoverAfter, "recover_after")
	fill(&s.MinItems, "min_items")
	if items, given := number("items"); given && !c.HasItems() {
		c.SetItems(items)
	}
	if nodes := query.Get("nodes"); nodes != "" {
		s.Nodes = cmp.Or(s.Nodes, nodes)
		errs = append(errs, check.OneOf("nodes", nodes, "one", "each"))
	}
	if text := query.Get("slow_after"); text != "" {
		length, err := duration.Parse(text)
		if err != nil || length < 0 {
			errs = append(errs, fmt.Errorf("slow_after is %.40q, and must be a duration such as 10m", text))
		}
		s.SlowAfter = cmp.Or(s.SlowAfter, length)
	}
	return errors.Join(errs...)
}
