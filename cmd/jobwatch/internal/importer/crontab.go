package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/shell"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

// File is a crontab.
type File struct {
	Name, Text string
	// IsSystem means that it lies where entries have a user column.
	IsSystem bool
}

// CronOptions say how crontabs are read.
type CronOptions struct {
	Options
	// IgnoresCronTZ is true of Debian's cron, and false of cronie.
	IgnoresCronTZ bool
	// UserColumn, if set, overrules each file's IsSystem.
	UserColumn *bool
	// IsUser reports whether a word is a user's name and no program's.
	IsUser func(word string) bool
}

// Crontabs returns the files with each entry watched. Several are each printed under their name.
func Crontabs(files []File, options CronOptions) (Result, error) {
	var result Result
	var text strings.Builder
	taken := namesIn(files)
	for _, file := range files {
		c := crontab{
			CronOptions: options, result: &result, names: taken, file: file,
			settings: map[string]string{}, users: map[string]bool{}, kept: map[[2]string]bool{},
		}
		converted, err := c.convert()
		if err != nil {
			return Result{}, err
		}
		if len(files) > 1 {
			fmt.Fprintf(&text, "# ==> %q <==\n", file.Name)
		}
		text.WriteString(converted)
	}
	result.Text = text.String()
	return result, nil
}

// crontab converts one file, from top to bottom.
type crontab struct {
	CronOptions
	result *Result
	names  names
	file   File

	// place is the file and the line.
	place string
	// settings are the variables so far, and users the answers of IsUser.
	settings map[string]string
	users    map[string]bool
	// kept has the games and names of the entries so far that were watched already.
	kept map[[2]string]bool
	// needsURL means that a watched entry comes before any setting of the URL.
	needsURL bool
}

func (c *crontab) hasUserColumn() bool { return *cmp.Or(c.UserColumn, &c.file.IsSystem) }

func (c *crontab) convert() (string, error) {
	text, err := c.plainText()
	if err != nil {
		return "", err
	}
	var converted strings.Builder
	number := 0
	for line := range strings.Lines(text) {
		number++
		c.place = c.file.Name + ":" + strconv.Itoa(number)
		line, err := c.convertLine(strings.TrimSuffix(line, "\n"))
		if err != nil {
			return "", fmt.Errorf("%s: %w", c.place, err)
		}
		converted.WriteString(line + "\n")
	}
	if !c.needsURL {
		return converted.String(), nil
	}
	if c.URL == "" {
		c.result.LacksURL = true
	} else if c.hasUserColumn() {
		c.result.warn(c.file.Name, "it now holds the ping key, so install it with mode 600")
	}
	return c.urlSetting() + "\n" + converted.String(), nil
}

func (c *crontab) urlSetting() string { return BaseURLVariable + "=" + c.URL }

// plainText mends what an editor may have left, and cron would stumble over.
func (c *crontab) plainText() (string, error) {
	text, marked := strings.CutPrefix(c.file.Text, "\ufeff")
	if strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s is no crontab: it has NUL bytes, as UTF-16 does; save it as UTF-8", c.file.Name)
	}
	if marked {
		c.result.warn(c.file.Name, "removed the byte order mark, which cron takes for a part of the first line")
	}
	if strings.Contains(text, "\r") {
		c.result.warn(c.file.Name, "removed the carriage returns, which cron takes for a part of each command")
		text = toNewlines.Replace(text)
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		c.result.warn(c.file.Name, "added the last newline, without which Debian's cron ignores the whole file")
	}
	return text, nil
}

func (c *crontab) convertLine(line string) (string, error) {
	if isComment(line) {
		return line, nil
	}
	if name, value, ok := parseSetting(line); ok {
		return c.convertSetting(line, name, value), nil
	}
	e, ok := parseEntry(line, c.hasUserColumn())
	if !ok {
		c.result.warn(c.place, "left as it is: it is no comment, setting or entry, and cron may refuse the file")
		return line, nil
	}
	if c.startsWithUser(e) {
		return "", errors.New("the command starts with a user's name; give --user-column, or --user-column=false if that is a program")
	}
	command, err := c.watch(e)
	if err != nil {
		c.result.warn(c.place, "left as it is: %v", err)
		return line, nil
	}
	return e.head + command + e.input, nil
}

func (c *crontab) convertSetting(line, name, value string) string {
	c.settings[name] = value
	switch {
	case name == BaseURLVariable && c.URL != "" && value != c.URL:
		c.result.warn(c.place, "replaced the value of %s", name)
		return c.urlSetting()
	case name == "CRON_TZ" && c.IgnoresCronTZ:
		c.result.warn(c.place, "Debian's cron ignores CRON_TZ, so runs are expected in the host's zone; if cronie runs this file, give --cron cronie")
	}
	return line
}

// startsWithUser finds a user column that nobody has declared. Wrapping it with the command would stop the job.
func (c *crontab) startsWithUser(e entry) bool {
	words := strings.Fields(e.command)
	if c.UserColumn != nil || c.file.IsSystem || len(words) < 2 || strings.ContainsAny(words[0], "/=") {
		return false
	}
	if _, asked := c.users[words[0]]; !asked {
		c.users[words[0]] = c.IsUser(words[0])
	}
	return c.users[words[0]]
}

// watch returns the command that runs the entry's own under watch.
func (c *crontab) watch(e entry) (string, error) {
	shellPath := cmp.Or(c.settings["SHELL"], shell.Default)
	if !shell.IsPOSIX(shellPath) {
		return "", fmt.Errorf("its SHELL, %s, does not have the syntax of sh", shellPath)
	}
	line, err := shell.Parse(e.shellText(), true)
	if err != nil && e.input != "" {
		return "", fmt.Errorf(`cron ends the command at a %% that is not written \%%, and the part before it is not valid shell: %w`, err)
	} else if err != nil {
		return "", fmt.Errorf("the command is not valid shell: %w", err)
	}
	job, err := c.jobOf(e)
	if err != nil {
		return "", err
	}
	commands := line.Commands()
	for _, words := range commands {
		if args, watched := runArguments(words, c.Program); watched {
			return c.keepWatched(e, args), nil
		}
	}
	switch {
	case len(commands) == 0:
		return "", errors.New("it runs no command")
	case slices.ContainsFunc(commands, matchesCommandLines):
		return "", errors.New("its pgrep -f or pkill -f would match the command line of jobwatch too; move it into a script")
	}

	job.Name = c.names.pick(e, commands, job.Schedule.Timezone)
	args := append(job.arguments(c.Program), c.shellFlags(line, shellPath)...)
	for i, arg := range args {
		args[i] = strings.ReplaceAll(shell.Quote(arg), "%", `\%`)
	}
	// The command keeps cron's escapes as they are written.
	command := strings.Join(args, " ") + " -c " + shell.Quote(e.command)
	if e.withoutCredentials() != e.command {
		// ps would show it among jobwatch's arguments, also where the shell's own go with its exec.
		command = "export " + LineVariable + "=" + shell.Quote(e.command) + "; exec " + strings.Join(args, " ")
	}
	if len(command+e.input) > maxCommand {
		return "", fmt.Errorf("watched, its command would be longer than cron's %d characters; move it into a script", maxCommand)
	}
	c.add(job)
	return command, nil
}

func (c *crontab) add(job Job) {
	_, hasURL := c.settings[BaseURLVariable]
	c.needsURL = c.needsURL || !hasURL
	c.result.Jobs = append(c.result.Jobs, job)
}

// jobOf returns the entry's job, without a name.
func (c *crontab) jobOf(e entry) (Job, error) {
	s := c.Defaults
	s.Cron = e.schedule
	if s.Cron == AtBoot {
		s.Timezone = ""
		return Job{Game: c.Game, Schedule: s}, nil
	}
	switch cronZone := c.settings["CRON_TZ"]; {
	case cronZone != "" && !c.IgnoresCronTZ:
		s.Timezone = strings.TrimPrefix(cronZone, ":")
	case cronZone != "" || c.settings["TZ"] != "":
		// cron only passes these on to the command, where `jobwatch run` would follow them.
		s.Timezone = cmp.Or(s.Timezone, LocalZone)
	}
	if minutes, err := strconv.Atoi(c.settings["RANDOM_DELAY"]); err == nil && minutes > 0 {
		s.Grace = cmp.Or(s.Grace, defaultGrace) + time.Duration(minutes)*time.Minute
	}
	if strings.Contains(s.Cron, "#") {
		return Job{}, errors.New("cron does not know # in a weekday")
	}
	_, err := schedule.Parse(s.Cron, schedule.Debian, s.Timezone)
	return Job{Game: c.Game, Schedule: s}, err
}

// filters exit with 1 when they merely find nothing, or find a difference.
var filters = strings.Fields("grep egrep fgrep zgrep zegrep bzgrep xzgrep rg ag pgrep pidof lsof diff cmp test [")

func isFilter(stage shell.Stage) bool {
	return slices.ContainsFunc(stage.Commands, func(c shell.Command) bool { return slices.Contains(filters, c.Program()) })
}

func matchesCommandLines(c shell.Command) bool {
	isFull := func(word string) bool {
		return word == "--full" || strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.Contains(word, "f")
	}
	return slices.Contains([]string{"pgrep", "pkill"}, c.Program()) && slices.ContainsFunc(c.Unwrapped(), isFull)
}

// shellFlags returns the flags with which the line runs as it did.
func (c *crontab) shellFlags(line shell.Line, shellPath string) (flags []string) {
	if shellPath != shell.Default {
		flags = []string{"--shell", shellPath}
	}
	switch {
	case line.RedirectsBoth() && !shell.IsExtended(shellPath):
		c.result.warn(c.place, "where sh is dash, &> runs the command in the background, so its failure is not seen; write >FILE 2>&1")
		return flags
	case line.HasBackground():
		c.result.warn(c.place, "a failure of what & runs in the background is not seen")
	}
	if stages := line.Stages(); len(stages) > 0 && !slices.ContainsFunc(stages, isFilter) {
		flags = append(flags, "--pipefail")
	}
	return flags
}
