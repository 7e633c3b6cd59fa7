package matcher

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

// Destination is the name by which a silence holds alerts at some destinations only.
const Destination = "destination"

// fieldOfAttribute lets a matcher use the names that a rule's group_by does.
var fieldOfAttribute = map[string]string{
	record.Game: "game", record.Job: "job", record.Deployment: "deployment",
	record.ErrorType: "errorClass", "error.class": "errorClass",
}

// fields has the public name of each field that holds text, by that name in lower case.
var fields = func() map[string]string {
	names := map[string]string{}
	for _, field := range new(alert.Alert).Fields() {
		if reflect.TypeOf(field.Pointer).Elem().Kind() != reflect.Map {
			names[strings.ToLower(field.Key)] = field.Key
		}
	}
	return names
}()

// Name returns a name as it is kept: a field's in its own spelling, and a label's as it is.
func Name(typed string) string {
	typed = strings.TrimSpace(typed)
	lower := strings.ToLower(typed)
	if lower == Destination {
		return Destination
	}
	return cmp.Or(fieldOfAttribute[typed], fields[lower], typed)
}

// IsField reports whether a name is that of a field, and not of a label.
func IsField(name string) bool { return fields[strings.ToLower(name)] != "" }
