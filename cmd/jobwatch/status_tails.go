package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// printTails shows each pattern of log files, and then what is wrong with any.
func printTails(p printer, tails []console.Tail) {
	printTable(p, "LOG FILES, FILES, FORMAT, BEHIND, WITH A LEVEL", tails, func(t console.Tail) []any {
		return []any{t.Pattern, t.Files.Total, strings.Join(t.Formats, ", "), sizeText(t.BehindBytes), levelsText(t)}
	})
	for _, tail := range tails {
		for _, text := range slices.Concat(tail.Problems, tail.Notes) {
			p.line("  %s: %s", tail.Pattern, text)
		}
	}
}

func sizeText(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d KiB", (bytes+1<<10-1)>>10)
	}
	return fmt.Sprintf("%d MiB", bytes>>20)
}

func levelsText(tail console.Tail) string {
	if tail.Lines == 0 {
		return ""
	}
	return fmt.Sprintf("%d%% of %s", 100*tail.Leveled/tail.Lines, alert.Plural(tail.Lines, "line"))
}
