// Package job says when two names are those of one job.
package job

import (
	"strings"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// Fold returns the form of a job's or a game's name that all of its spellings share. Letter case
// does not count.
func Fold(name string) string { return strings.ToLower(name) }

// Key identifies a job. It is stored, and is part of the group keys of the job's alerts.
func Key(name, game string) string { return alert.GroupKey(Fold(name), Fold(game)) }

// SameGame reports whether two things may be about one game. One that names none may be about any.
func SameGame(a, b string) bool { return a == "" || b == "" || Fold(a) == Fold(b) }
