package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/unit"
)

// dropInName sorts after override.conf, which could otherwise set ExecStart again.
const dropInName = "zz-jobwatch.conf"

// systemDirs are where systemd looks for the system's units. The first wins.
var systemDirs = []string{"/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"}

// searchPath returns the directories that may hold the units and drop-ins that belong with those in dir.
func searchPath(dir string) []string {
	if slices.Contains(systemDirs, dir) {
		return systemDirs
	}
	return []string{dir}
}

// settings has each key's values, from a unit and its drop-ins. An empty value drops the earlier ones.
type settings map[string][]string

func (s settings) last(key string) string {
	if values := s[key]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// isSet reports whether the key has a value other than no.
func (s settings) isSet(key string) bool {
	return !slices.Contains([]string{"", "0", "no", "false", "off"}, strings.ToLower(s.last(key)))
}

var instancePart = regexp.MustCompile(`@.*\.`)

// loadUnit reads a unit or its template, and its drop-ins other than the one that an import has printed.
func loadUnit(name string, dirs []string) (settings, error) {
	var files []string
	dropIns := map[string]string{}
	for _, spelling := range slices.Compact([]string{name, instancePart.ReplaceAllString(name, "@.")}) {
		for _, dir := range dirs {
			file := filepath.Join(dir, spelling)
			if _, err := os.Stat(file); err == nil {
				files = append(files, file)
			}
			entries, err := os.ReadDir(file + ".d")
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			for _, entry := range entries {
				if base := entry.Name(); filepath.Ext(base) == ".conf" && base != dropInName && dropIns[base] == "" {
					dropIns[base] = filepath.Join(file+".d", base)
				}
			}
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s is not in %s", name, strings.Join(dirs, ", "))
	}
	files = files[:1]
	for _, base := range slices.Sorted(maps.Keys(dropIns)) {
		files = append(files, dropIns[base])
	}
	all := settings{}
	for _, file := range files {
		if err := all.read(file); err != nil {
			return nil, fmt.Errorf("read %s: %w", file, err)
		}
	}
	return all, nil
}

// commentLine is removed first, since the library would take one within a continued line for a part of the value.
var commentLine = regexp.MustCompile(`(?m)^[ \t]*[#;].*\n?`)

func (s settings) read(file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	text := toNewlines.Replace(string(content))
	options, err := unit.DeserializeOptions(strings.NewReader(commentLine.ReplaceAllString(text, "")))
	for _, option := range options {
		value := strings.TrimSpace(strings.ReplaceAll(option.Value, "\\\n", " "))
		switch {
		case value != "":
			s[option.Name] = append(s[option.Name], value)
		case strings.HasPrefix(option.Name, "On") && option.Section == "Timer": // It drops the triggers of every kind.
			maps.DeleteFunc(s, func(key string, _ []string) bool { return strings.HasPrefix(key, "On") })
		default:
			delete(s, option.Name)
		}
	}
	return err
}

var (
	spanTerm  = regexp.MustCompile(`(\d*\.?\d+)\s*([^\d\s.]*)\s*`)
	spanUnits = map[time.Duration]string{
		time.Microsecond: "usec us µs μs", time.Millisecond: "msec ms", time.Second: "seconds second sec s ",
		time.Minute: "minutes minute min m", time.Hour: "hours hour hr h", 24 * time.Hour: "days day d", 7 * 24 * time.Hour: "weeks week w",
		2629800 * time.Second: "months month M", 31557600 * time.Second: "years year y",
	}
)

// span reads a key's time span, such as "1h 30min". A bare number is seconds.
func (s settings) span(key string, fallback time.Duration) (total time.Duration, err error) {
	text := s.last(key)
	if text == "" {
		return fallback, nil
	}
	rest := text
	for _, term := range spanTerm.FindAllStringSubmatch(text, -1) {
		number, _ := strconv.ParseFloat(term[1], 64) // spanTerm has accepted it.
		for length, spellings := range spanUnits {
			if slices.Contains(strings.Split(spellings, " "), term[2]) {
				total += time.Duration(number * float64(length))
				rest = strings.TrimPrefix(rest, term[0])
			}
		}
	}
	if rest != "" {
		return 0, fmt.Errorf("%s is %q, and must be a time span such as 1h 30min", key, text)
	}
	return total, nil
}
