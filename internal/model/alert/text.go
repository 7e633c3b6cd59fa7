package alert

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// fieldIndex has the place of each field in the struct, by its public name as it is and in lower case.
var fieldIndex = func() map[string]int {
	places := map[string]int{}
	for field := range reflect.TypeFor[Alert]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		places[name], places[strings.ToLower(name)] = field.Index[0], field.Index[0]
	}
	return places
}()

// Text returns the field of that public name, in any letter case, or if that is empty the label, or "".
func (a *Alert) Text(name string) string {
	place, isField := fieldIndex[name]
	if !isField {
		place, isField = fieldIndex[strings.ToLower(name)]
	}
	if isField {
		if text := textOf(reflect.ValueOf(a).Elem().Field(place)); text != "" {
			return text
		}
	}
	return a.Labels[strings.TrimPrefix(name, "labels.")]
}

func textOf(field reflect.Value) string {
	if field.Kind() == reflect.String {
		return field.String()
	}
	switch p := field.Addr().Interface().(type) {
	case *bool:
		if *p {
			return "true"
		}
	case *int64:
		return strconv.FormatInt(*p, 10)
	case *[]string:
		return strings.Join(*p, ",")
	case *time.Time:
		if !p.IsZero() {
			return p.UTC().Format(time.RFC3339)
		}
	}
	return ""
}

// AttributeOf returns the attribute as which the field or label of that public name is redacted.
func AttributeOf(name string) string {
	switch strings.ToLower(name) {
	case "game":
		return record.Game
	case "job":
		return record.Job
	case "errorclass":
		return record.ErrorType
	case "deployment", "firstdeployment":
		return record.Deployment
	case "runid", "traceid", "spanid", "incidentkey", "groupkey", "faultkey":
		return record.RunID
	case "nodenames", "host":
		return record.Host
	}
	return strings.TrimPrefix(name, "labels.")
}

// maxLabels bounds an alert that another program made.
const maxLabels = 64

// Redacted returns the alert with its text redacted and cut to length.
func (a Alert) Redacted(r redact.Redactor) Alert {
	a.Summary, a.LatestError = r.Head(a.Summary, redact.MaxText), r.Excerpt(a.LatestError, redact.MaxText)
	a.Runbook = redact.Cut(strings.ToValidUTF8(a.Runbook, ""), redact.MaxText)
	a.Game, a.Job, a.ErrorClass, a.Event = r.Name(a.Game), r.Name(a.Job), r.Name(a.ErrorClass), r.Head(a.Event, redact.MaxLabel)
	a.RunID, a.Deployment = r.Attribute(record.RunID, a.RunID), r.Attribute(record.Deployment, a.Deployment)
	a.TraceID, a.SpanID = r.Attribute(record.RunID, a.TraceID), r.Attribute(record.RunID, a.SpanID)
	a.Host, a.Environment = r.Attribute(record.Host, a.Host), r.Name(a.Environment)
	a.By, a.Comment = redact.Cut(r.Credentials(a.By), redact.MaxLabel), redact.Cut(r.Credentials(a.Comment), redact.MaxText)
	a.FaultKey, a.FirstDeployment = r.Attribute(record.RunID, a.FaultKey), r.Attribute(record.Deployment, a.FirstDeployment)
	a.Novelty = Novelty(r.Name(string(a.Novelty)))
	a.URL = redact.Cut(strings.ToValidUTF8(a.URL, ""), redact.MaxText)
	nodes := a.NodeNames[:min(len(a.NodeNames), maxLabels)]
	a.NodeNames = nil
	for _, node := range nodes {
		a.NodeNames = append(a.NodeNames, r.Attribute(record.Host, node))
	}
	labels := a.Labels
	a.Labels = nil
	for key, value := range labels {
		if len(a.Labels) < maxLabels {
			a.SetLabel(redact.Cut(key, redact.MaxLabel), r.Attribute(key, value))
		}
	}
	return a
}

// SetLabel sets a label, unless the value is empty.
func (a *Alert) SetLabel(key, value string) {
	if value == "" {
		return
	}
	if a.Labels == nil {
		a.Labels = map[string]string{}
	}
	a.Labels[key] = value
}

// SetPlace sets Host and Environment, once the labels and nodes are set. A label that names either
// comes first, so that a matcher which meets the label meets the field too.
func (a *Alert) SetPlace(host, environment string) {
	if a.Nodes > 1 {
		host = "" // A silence on one of them must not hold the failures of all.
	}
	a.Host = cmp.Or(a.Labels["host"], a.Labels[record.Host], host)
	a.Environment = cmp.Or(a.Labels["environment"], a.Labels[record.Environment], environment)
}

// Plural returns a count and its noun, such as "1 time" or "7 times".
func Plural[N int | int64](count N, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
