// Package importer rewrites a host's crontabs and timers so that `jobwatch run` watches each job.
package importer

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
)

const (
	// BaseURLVariable holds the ping URL without a job's name. Unlike an argument, ps does not show it.
	BaseURLVariable = "JOBWATCH_BASE_URL"
	// LineVariable holds a line of shell for `jobwatch run` that ps must not show.
	LineVariable = "JOBWATCH_LINE"
	// LocalZone makes `jobwatch run` take its host's zone, whatever TZ and CRON_TZ say.
	LocalZone = "Local"
	// AtBoot is the schedule of a job that has no slots.
	AtBoot = "@reboot"

	// These are heartbeat's defaults, to which a scheduler's own delays are added.
	defaultGrace      = time.Minute
	defaultMaxRuntime = 30 * time.Minute
)

var toNewlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Options hold for every job.
type Options struct {
	// URL may be empty.
	URL string
	// Program is the path of jobwatch on the jobs' host.
	Program string
	Game    string
	// Defaults has the jobs' Timezone, Grace, MaxRuntime and Nodes.
	Defaults checkin.Schedule
}

// Check refuses what would break out of its line in a crontab or a unit.
func (o Options) Check() error {
	if strings.ContainsFunc(o.URL+o.Program+o.Game, func(r rune) bool { return unicode.IsControl(r) || r == '\\' || r == '"' }) {
		return errors.New("--url, --program and --game must have no control character, backslash or double quote")
	}
	return nil
}

// Result is what an import prints.
type Result struct {
	Text string
	// Jobs has those that were watched before too, if their names can be told.
	Jobs     []Job
	Warnings []string
	// LacksURL means that the text is of no use, since neither the options nor the input gave a URL.
	LacksURL bool
}

func (r *Result) warn(place, format string, args ...any) {
	r.Warnings = append(r.Warnings, place+": "+fmt.Sprintf(format, args...))
}

// Job is a watched job.
type Job struct {
	Name, Game string
	Schedule   checkin.Schedule
}

// arguments returns the start of the command that runs and registers the job.
func (j Job) arguments(program string) []string {
	s, args := j.Schedule, []string{program, "run"}
	for _, flag := range [][2]string{
		{"--job", j.Name}, {"--game", j.Game}, {"--schedule", s.Cron}, {"--every", spell(s.Every)}, {"--dialect", s.Dialect},
		{"--timezone", s.Timezone}, {"--grace", spell(s.Grace)}, {"--max-runtime", spell(s.MaxRuntime)}, {"--nodes", s.Nodes},
	} {
		if flag[1] != "" {
			args = append(args, flag[:]...)
		}
	}
	return args
}

// runArguments returns what follows `jobwatch run` among a command's words.
func runArguments(words []string, program string) (args []string, found bool) {
	for i := 1; i < len(words); i++ {
		if words[i] == "run" && slices.Contains([]string{"jobwatch", path.Base(program)}, path.Base(words[i-1])) {
			return words[i+1:], true
		}
	}
	return nil, false
}

// spell writes 1h for 1h0m0s, and nothing for 0.
func spell(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// listedJob is a row of heartbeat's jobs file.
type listedJob struct {
	Name         string `yaml:"name"`
	Game         string `yaml:"game,omitempty"`
	Schedule     string `yaml:"schedule,omitempty"`
	Every        string `yaml:"every,omitempty"`
	Dialect      string `yaml:"dialect,omitempty"`
	Timezone     string `yaml:"timezone,omitempty"`
	Grace        string `yaml:"grace,omitempty"`
	MaxRuntime   string `yaml:"max_runtime,omitempty"`
	Nodes        string `yaml:"nodes,omitempty"`
	FailAfter    int64  `yaml:"fail_after,omitempty"`
	RecoverAfter int64  `yaml:"recover_after,omitempty"`
	MinItems     int64  `yaml:"min_items,omitempty"`
	SlowAfter    string `yaml:"slow_after,omitempty"`
}

// JobsFile returns the jobs as a plain list, so that the files of several imports can be joined.
func JobsFile(jobs []Job) (string, error) {
	var text strings.Builder
	for _, j := range jobs {
		s := j.Schedule
		if s.Cron == AtBoot {
			s.Cron = ""
		}
		row, err := yaml.Marshal([]listedJob{{
			j.Name, j.Game, s.Cron, spell(s.Every), s.Dialect, s.Timezone, spell(s.Grace), spell(s.MaxRuntime),
			s.Nodes, s.FailAfter, s.RecoverAfter, s.MinItems, spell(s.SlowAfter),
		}})
		if err != nil {
			return "", err
		}
		text.Write(row)
	}
	return text.String(), nil
}
