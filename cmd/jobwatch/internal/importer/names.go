package importer

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/shell"
)

const maxStem = 24

var (
	// chores prepare for the command that an entry is about.
	chores      = strings.Fields(". : [ cd command date echo export mkdir perl printf set sleep source test true umask")
	notInName   = regexp.MustCompile(`[^a-z0-9]+`)
	watchedName = regexp.MustCompile(`--job[ =]['"]?([\w.-]+)`)
)

// names counts how often each name has been given.
type names map[string]int

// namesIn returns the names that watched entries have already.
func namesIn(files []File) names {
	taken := names{}
	for _, file := range files {
		for _, match := range watchedName.FindAllStringSubmatch(file.Text, -1) {
			taken[strings.ToLower(match[1])] = 1
		}
	}
	return taken
}

// pick names an entry by its program and a digest of the entry, as in backup-3fa90c. So the name does
// not depend on the other entries, and other hosts' jobs of the same program get other names. The
// digest leaves out credentials, lest it confirm a guess.
func (n names) pick(e entry, commands []shell.Command, zone string) string {
	main := max(0, slices.IndexFunc(commands, func(c shell.Command) bool { return !slices.Contains(chores, c.Program()) }))
	program := strings.ToLower(commands[main].Program())
	stem := notInName.ReplaceAllString(strings.TrimSuffix(program, path.Ext(program)), "-")
	stem = strings.Trim(stem[:min(len(stem), maxStem)], "-")

	command := strings.Join(strings.Fields(e.withoutCredentials()), " ")
	digest := sha256.Sum256([]byte(strings.Join([]string{e.schedule, zone, e.user, command}, "\n")))
	return n.take(fmt.Sprintf("%s-%x", cmp.Or(stem, "job"), digest[:3]))
}

// take returns base, with a number if it has been given before.
func (n names) take(base string) string {
	name := base
	for n[name] > 0 {
		n[base]++
		name = fmt.Sprintf("%s-%d", base, n[base])
	}
	n[name] = 1
	return name
}
