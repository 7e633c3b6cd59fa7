package webhookexporter

import (
	"fmt"
	"regexp"
	"strings"

	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

// attributePath finds the attributes of the record, and not of its resource or scope, that OTTL reads.
var attributePath = regexp.MustCompile(`\blog\.attributes\[\s*"([^"]*)"\s*\]`)

// warnOfUnknownFields is no error, since a record that is not an alert can have any attribute.
func (d *destination) warnOfUnknownFields() {
	for _, condition := range d.config.Conditions {
		for _, match := range attributePath.FindAllStringSubmatch(condition, -1) {
			if mend := mendOf(match[1]); mend != "" {
				d.logger.Warn("A condition reads a field that no alert has", zap.String("field", match[1]), zap.String("mend", mend))
			}
		}
	}
}

// mendOf says what to write in place of an attribute, or "" if alerts have it.
func mendOf(name string) string {
	if name == record.UID {
		return ""
	}
	for _, field := range new(alert.Alert).Fields() {
		if field.Key == name {
			return ""
		}
		if strings.EqualFold(field.Key, strings.ReplaceAll(name, "_", "")) || name == field.Key+".name" {
			return fmt.Sprintf("write log.attributes[%q]", field.Key)
		}
	}
	return fmt.Sprintf(`for a label, write log.attributes["labels"][%q]`, strings.TrimPrefix(name, "labels."))
}
