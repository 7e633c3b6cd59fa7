package main

import (
	"context"
	"math"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// addLimitFlag gives a command that lists things --limit, and returns what reads it.
func (r *remote) addLimitFlag(command *cobra.Command) func() (int, error) {
	limit := command.Flags().Int("limit", 50, "the most to list; 0, which --json implies, lists all")
	return func() (int, error) {
		if *limit == 0 || r.json && !command.Flags().Changed("limit") {
			return math.MaxInt, nil
		}
		return *limit, check.AtLeast("--limit", *limit, 0)
	}
}

// readPages reads a list until it has limit items. One that arrives meanwhile pushes another onto
// the next page, where its id has it skipped.
func readPages[T any](ctx context.Context, r *remote, path string, query url.Values, limit int, id func(T) [2]string) (console.List[T], error) {
	all, had := console.List[T]{Items: []T{}}, map[[2]string]bool{}
	for offset := 0; ; {
		query.Set("offset", strconv.Itoa(offset))
		query.Set("limit", strconv.Itoa(min(limit-len(all.Items), consoleapi.MaxLimit)))
		page, err := consoleapi.Get[console.List[T]](ctx, r.Client, path, query)
		for _, item := range page.Items {
			if !had[id(item)] {
				had[id(item)], all.Items = true, append(all.Items, item)
			}
		}
		all.Total, offset = page.Total, offset+len(page.Items)
		if err != nil || len(page.Items) == 0 || offset >= page.Total || len(all.Items) >= limit {
			return all, err
		}
	}
}
