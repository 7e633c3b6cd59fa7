package inhibition

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// maxWait bounds how late a failure that has no cause can be told.
const maxWait = time.Hour

// A Rule says that an incident which matches While explains those that match Hold.
type Rule struct {
	While matcher.Unchecked `mapstructure:"while"`
	Hold  matcher.Unchecked `mapstructure:"hold"`
	// Equal names the fields or labels in which both must have a value, and the same one.
	Equal []string `mapstructure:"equal"`
	// Wait is how long a new incident that matches Hold waits for a cause.
	Wait time.Duration `mapstructure:"wait"`
}

func (r Rule) matchers() (while, hold matcher.Matcher) {
	return matcher.Matcher(r.While), matcher.Matcher(r.Hold)
}

// Check says all that is wrong with the rule.
func (r Rule) Check() error {
	while, hold := r.matchers()
	errs := []error{check.Key("while", while.Validate()), check.Key("hold", hold.Validate()), check.AtLeast("wait", r.Wait, 0)}
	if len(r.While) == 0 {
		errs = append(errs, errors.New("while is missing, and must say which incidents are causes, as in {job: postgres}"))
	}
	if len(r.Hold) == 0 {
		errs = append(errs, errors.New(`hold is missing, and must say which incidents a cause explains, as in {job: "*"}`))
	}
	if r.Wait > maxWait {
		errs = append(errs, fmt.Errorf("wait is %v, and must be at most %v", r.Wait, maxWait))
	}
	anyValue := map[string]string{}
	for _, name := range r.Equal {
		anyValue[matcher.Name(name)] = "*"
	}
	return errors.Join(append(errs, check.Key("equal", matcher.Of(anyValue).Validate()))...)
}

// equalValues returns as one text what an alert has under the names, if it has a value for each.
func equalValues(a *alert.Alert, names []string) (values string, complete bool) {
	var text strings.Builder
	for _, name := range names {
		value := a.Text(name)
		// Two masks are alike whatever they hide.
		if value == "" || redact.HasMask(value) {
			return "", false
		}
		text.WriteString(strconv.Itoa(len(value)) + ":" + value)
	}
	return text.String(), true
}
