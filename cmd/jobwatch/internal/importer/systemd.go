package importer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/text/redact"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

const (
	// urlFile is in /etc for the system's units, and in ~/.config for a user's.
	urlFile = "%E/jobwatch/ping.env"
	// endReport is the line of shell that passes on how a service ended.
	endReport = `test "$SERVICE_RESULT" = success || { echo "ended with $SERVICE_RESULT ($EXIT_CODE $EXIT_STATUS)" >&2; exit 1; }`
)

// Timers returns a drop-in for the service of each timer.
func Timers(paths []string, options Options) (Result, error) {
	var result Result
	var dropIns []string
	timerOf := map[string]string{}
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return Result{}, err
		}
		if filepath.Ext(path) != ".timer" {
			result.warn(path, "passed over: it is no .timer file, and a timer's service is found by itself")
			continue
		}
		t := timer{Options: options, result: &result, path: path}
		err := t.load()
		if other := timerOf[t.serviceName]; err == nil && other != "" {
			err = fmt.Errorf("%s starts the same service, and only that one's runs are expected", other)
		}
		var dropIn string
		if err == nil {
			dropIn, err = t.dropIn()
		}
		if err != nil {
			result.warn(path, "left as it is: %v", err)
			continue
		}
		timerOf[t.serviceName] = path
		dropIns = append(dropIns, dropIn)
	}
	if len(dropIns) == 0 {
		return Result{}, errors.New("no timer can be watched:\n" + strings.Join(result.Warnings, "\n"))
	}
	if options.URL != "" {
		result.warn("--url", "`systemctl show` reveals the ping key to every user; without --url, it is read from /etc/jobwatch/ping.env")
	}
	result.Text = strings.Join(dropIns, "\n")
	return result, nil
}

// timer converts one timer.
type timer struct {
	Options
	result *Result
	path   string

	dirs           []string
	serviceName    string
	timer, service settings
}

func (t *timer) load() error {
	dir, err := filepath.Abs(filepath.Dir(t.path))
	if err != nil {
		return err
	}
	name := filepath.Base(t.path)
	t.dirs = searchPath(dir)
	if t.timer, err = loadUnit(name, t.dirs); err != nil {
		return err
	}
	stem := strings.TrimSuffix(name, ".timer")
	prefix, instance, _ := strings.Cut(stem, "@")
	t.serviceName = strings.NewReplacer("%i", instance, "%p", prefix, "%N", stem).Replace(cmp.Or(t.timer.last("Unit"), stem+".service"))
	if filepath.Ext(t.serviceName) != ".service" {
		return fmt.Errorf("it starts %s, which is no service", t.serviceName)
	}
	t.service, err = loadUnit(t.serviceName, t.dirs)
	return err
}

func (t *timer) dropIn() (string, error) {
	s, err := t.schedule()
	if err = cmp.Or(err, t.checkService()); err != nil {
		return "", err
	}
	job := Job{Name: strings.TrimSuffix(t.serviceName, ".service"), Game: t.Game, Schedule: s}
	text := fmt.Sprintf("# %s\n[Service]\n", filepath.Join(t.dirs[0], t.serviceName+".d", dropInName))
	if t.URL == "" {
		text += "EnvironmentFile=-" + urlFile + "\n"
	} else {
		text += `Environment="` + BaseURLVariable + "=" + strings.ReplaceAll(t.URL, "%", "%%") + "\"\n"
	}

	if reason := t.whyNotWrapped(); reason == "" {
		start := execForm.FindStringSubmatch(t.service.last("ExecStart"))
		text += "ExecStart=\nExecStart=" + start[1] + t.commandLine(job) + " -- " + start[2] + "\n"
	} else {
		t.result.warn(t.path, "only the end of each run is reported, without its output, since %s", reason)
		// The one check-in comes when the run is over.
		job.Schedule.Grace = cmp.Or(s.Grace, defaultGrace) + cmp.Or(s.MaxRuntime, defaultMaxRuntime)
		prefix := "-" // The report cannot fail the service.
		if slices.ContainsFunc(sandboxKeys, t.service.isSet) {
			prefix += "+" // It runs outside the sandbox, and so as root.
		}
		text += "ExecStopPost=" + prefix + t.commandLine(job) + " -c " + quoteInUnit(endReport) + "\n"
	}

	if strings.HasSuffix(job.Name, "@") {
		t.result.warn(t.path, "each instance of a template registers itself at its first run, so a jobs file does not list it")
	} else {
		t.result.Jobs = append(t.result.Jobs, job)
	}
	return text, nil
}

func (t *timer) commandLine(job Job) string {
	args := job.arguments(t.Program)
	for i, arg := range args {
		args[i] = quoteInUnit(arg)
		if i > 0 && args[i-1] == "--job" && strings.HasSuffix(arg, "@") {
			args[i] = "%N" // Each instance of a template is a job.
		}
	}
	return strings.Join(args, " ")
}

// schedule adds the timer's own delays to the grace.
func (t *timer) schedule() (checkin.Schedule, error) {
	accuracy, err1 := t.timer.span("AccuracySec", time.Minute)
	delay, err2 := t.timer.span("RandomizedDelaySec", 0)
	offset, err3 := t.timer.span("RandomizedOffsetSec", 0)
	sinceStart, err4 := t.timer.span("OnUnitActiveSec", 0)
	sinceEnd, err5 := t.timer.span("OnUnitInactiveSec", 0)
	s, err := t.Defaults, errors.Join(err1, err2, err3, err4, err5)
	s.Grace = (cmp.Or(s.Grace, defaultGrace) + accuracy + delay + offset).Round(time.Second)
	s.Timezone = ""

	switch events := t.timer["OnCalendar"]; {
	case err != nil:
	case len(events) > 0:
		// The service may have a TZ, which does not move the timer.
		s.Cron, s.Dialect, s.Timezone = strings.Join(events, schedule.SystemdSeparator+" "), schedule.Systemd, cmp.Or(t.Defaults.Timezone, LocalZone)
		_, err = schedule.Parse(s.Cron, s.Dialect, s.Timezone)
	case sinceStart > 0:
		s.Every = sinceStart
	case sinceEnd > 0:
		s.Every = sinceEnd
		s.Grace += cmp.Or(s.MaxRuntime, defaultMaxRuntime)
	case len(t.timer["OnBootSec"])+len(t.timer["OnStartupSec"])+len(t.timer["OnActiveSec"]) > 0:
		s.Cron, s.Grace = AtBoot, 0
	default:
		err = errors.New("it has no OnCalendar or other time at which to start")
	}
	return s, err
}

// checkService refuses a service that cannot report at all, and warns of one that may not run.
func (t *timer) checkService() error {
	commands := slices.Concat(t.service["ExecStart"], t.service["ExecStopPost"])
	words := strings.Fields(strings.Join(commands, " "))
	switch _, watched := runArguments(words, t.Program); {
	case watched:
		return errors.New("its service has jobwatch run already")
	case len(t.service["ExecStart"]) == 0:
		return fmt.Errorf("%s has no ExecStart", t.serviceName)
	case t.service.isSet("IPAddressDeny"):
		return errors.New("its service's IPAddressDeny may keep check-ins from the collector")
	}
	for key := range t.service {
		if strings.HasPrefix(key, "Condition") || key == "ExecCondition" {
			t.result.warn(t.path, "a run that a condition of the service skips is reported as missed")
			break
		}
	}
	return nil
}

// execForm has an ExecStart's prefixes that can hold for jobwatch too, and the command, whose program has a path.
var execForm = regexp.MustCompile(`^([+!:]*)(["']?[/%].*)$`)

var (
	// sandboxKeys are those under which jobwatch might not start, or not reach the collector.
	sandboxKeys = strings.Fields(`PrivateNetwork NetworkNamespacePath RestrictAddressFamilies SystemCallFilter RootDirectory RootImage
		TemporaryFileSystem NoExecPaths AppArmorProfile SELinuxContext`)
	// With the others, it would judge a run otherwise than systemd, or stand between the two.
	unwrappable = slices.Concat(sandboxKeys, []string{"SuccessExitStatus", "ExecStartPost", "WatchdogSec", "Sockets"})
)

// whyNotWrapped returns what keeps `jobwatch run` from standing in front of the service's command, if anything.
func (t *timer) whyNotWrapped() string {
	starts, kind := t.service["ExecStart"], cmp.Or(t.service.last("Type"), "simple")
	switch i := slices.IndexFunc(unwrappable, t.service.isSet); {
	case i >= 0:
		return "the service has " + unwrappable[i]
	case len(starts) > 1 || slices.Contains(strings.Fields(starts[0]), ";"):
		return "the service has several commands"
	case !slices.Contains([]string{"oneshot", "simple", "exec", "idle"}, kind):
		return "the service has Type=" + kind
	case redact.Redactor{}.Credentials(starts[0]) != starts[0]:
		return "its ExecStart has a password or token, which the drop-in and ps would repeat"
	case !execForm.MatchString(starts[0]):
		return "its ExecStart has the prefix -, @ or |, or a program without a path"
	}
	return ""
}

var unitEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "$", "$$")

// quoteInUnit returns text as one word of a command in a unit.
func quoteInUnit(text string) string {
	if strings.ContainsAny(text, " \t\"'\\;") {
		return `"` + unitEscapes.Replace(text) + `"`
	}
	return unitEscapes.Replace(text)
}
