package counting

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// maxLabels leaves room, among an alert's, for those of group_by and of a job.
const maxLabels = 32

func (r Rule) checkLabels() error {
	var errs []error
	if n := len(r.Labels) + len(r.LabelAttributes); n > maxLabels {
		errs = append(errs, fmt.Errorf("labels and label_attributes have %d names, and may have %d", n, maxLabels))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Labels)) {
		if value := r.Labels[name]; !fitsLabel(name) || !fitsLabel(value) {
			errs = append(errs, fmt.Errorf("labels: the name and the value of %.40q must each have 1 to %d bytes", name, redact.MaxLabel))
		}
	}
	for _, name := range r.LabelAttributes {
		if !fitsLabel(name) {
			errs = append(errs, fmt.Errorf("label_attributes: %.40q must have 1 to %d bytes", name, redact.MaxLabel))
		}
		if isErrorKey(name) {
			errs = append(errs, fmt.Errorf("label_attributes has %s, which is no attribute; put it in group_by", name))
		}
	}
	return errors.Join(errs...)
}

func fitsLabel(text string) bool { return text != "" && len(text) <= redact.MaxLabel }

// optionalKeys returns the label attributes that group_by lacks, each once.
func (r Rule) optionalKeys() []string {
	keys := slices.Compact(slices.Sorted(slices.Values(r.LabelAttributes)))
	return slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(r.GroupBy, key) })
}

// redactLabels runs at the start, when the other components' rules of redaction are known too.
func (c *Counter) redactLabels() {
	for _, r := range c.rules {
		r.labels = alert.Alert{Labels: r.Labels}.Redacted(c.Redactor).Labels
		r.overflow.labels = r.labels
	}
}
