package protocol

import (
	"cmp"
	"regexp"
	"strconv"

	"github.com/valyala/fastjson"
)

// placeholder matches printf's %s and Python's %(name)s, and .NET's {0} and {Name:format}.
var placeholder = regexp.MustCompile(`%%|%(?:\((\w+)\))?[-+#0-9.]*[a-zA-Z@]|\{[@$]?(\w*)(?:[,:][^{}]*)?\}`)

// maxPlaceholders is how many are filled, since finding each one's value may take a pass over all parameters.
const maxPlaceholders = 100

// fill formats a message, as Python's SDK leaves to the server. A placeholder without a value stays.
func fill(template string, params *fastjson.Value) string {
	if params.GetObject() == nil && len(params.GetArray()) == 0 {
		return template
	}
	next, room := 0, maxHeader // One long parameter may be named many times.
	return placeholder.ReplaceAllStringFunc(template, func(match string) string {
		if match == "%%" {
			return "%"
		}
		if room <= 0 || next == maxPlaceholders {
			return match
		}
		groups := placeholder.FindStringSubmatch(match)
		value := cmp.Or(params.Get(groups[1]+groups[2]), params.Get(strconv.Itoa(next)))
		next++
		if value == nil {
			return match
		}
		filled := printValue(value)
		room -= len(filled)
		return filled
	})
}

// printValue gives a string as it is, and any other value as JSON.
func printValue(v *fastjson.Value) string {
	if v.Type() == fastjson.TypeString {
		return text(v)
	}
	return validText(v.MarshalTo(nil))
}
