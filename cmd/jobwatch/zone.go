package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/importer"
)

const hostZoneFile = "/etc/localtime"

// zoneName resolves what --timezone, CRON_TZ or TZ may hold: a name, or a zone's file, after an optional colon.
func zoneName(setting string) (string, error) {
	setting = strings.TrimPrefix(setting, ":")
	_, name, inDatabase := strings.Cut(setting, "zoneinfo/")
	switch {
	case inDatabase:
		return name, nil
	case setting == "", setting == importer.LocalZone:
		return systemZone(hostZoneFile)
	case strings.HasPrefix(setting, "/"):
		return systemZone(setting)
	}
	return setting, nil
}

// systemZone returns the name of the zone in which cron runs, or "" for UTC. A copy of a zone's
// file, as containers mount, has no name, and taking it for UTC would expect every run at a wrong hour.
func systemZone(localtime string) (string, error) {
	link, _ := os.Readlink(localtime)
	if _, name, found := strings.Cut(link, "zoneinfo/"); found {
		return name, nil
	}
	data, _ := os.ReadFile(localtime)
	zone, err := time.LoadLocationFromTZData("", data)
	if err != nil {
		return "", nil // Without a zone, the system is on UTC too.
	}
	now := time.Now().In(zone)
	for _, season := range []time.Time{now, now.AddDate(0, 4, 0), now.AddDate(0, 8, 0)} {
		if _, offset := season.Zone(); offset != 0 {
			return "", fmt.Errorf("%s is not UTC, and does not link to a zone's name; give --timezone", localtime)
		}
	}
	return "", nil
}
