package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

var macros = map[string]string{
	"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
	"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *",
}

// field is one position of an expression.
type field struct {
	name      string
	low, high int
	// names spell the values from low on.
	names []string
	// node is set in the node-cron dialect.
	node bool
}

var (
	monthNames   = strings.Fields("january february march april may june july august september october november december")
	weekdayNames = strings.Fields("sunday monday tuesday wednesday thursday friday saturday")
)

// parseCrontab reads the dialects debian and node-cron.
func parseCrontab(expression string, zone *time.Location, node bool) (Cron, error) {
	c := timetable{expression: expression, zone: zone}
	if node {
		expression = strings.ToLower(expression)
	}
	if expanded, ok := macros[expression]; ok {
		expression = expanded
	}
	texts := strings.Fields(strings.ToLower(expression))
	switch {
	case len(texts) == 5:
		texts = slices.Insert(texts, 0, "0")
	case len(texts) == 6 && !node:
		return Cron{}, errors.New("it has six fields; for seconds, set the dialect to node-cron")
	case len(texts) != 6:
		return Cron{}, errors.New("it needs five fields (minute, hour, day, month, weekday) or a macro such as @daily")
	}
	starred := func(i int) bool { return texts[i][0] == '*' }
	if !node {
		c.eitherDay = !starred(3) && !starred(5)
		c.runsTwice = starred(1) || starred(2)
		c.catchesUp = !c.runsTwice
	}

	var errs [6]error
	c.seconds, errs[0] = field{"second", 0, 59, nil, node}.parse(texts[0])
	c.minutes, errs[1] = field{"minute", 0, 59, nil, node}.parse(texts[1])
	c.hours, errs[2] = field{"hour", 0, 23, nil, node}.parse(texts[2])
	c.days, c.dayRules, errs[3] = field{"day", 1, 31, nil, node}.parseDays(texts[3], field.dayRule)
	c.months, errs[4] = field{"month", 1, 12, monthNames, node}.parse(texts[4])
	c.weekdays, c.weekdayRules, errs[5] = field{"weekday", 0, 7, weekdayNames, node}.parseDays(texts[5], field.weekdayRule)
	c.weekdays |= c.weekdays >> 7 // 7 is Sunday too.
	return Cron{timetables: []timetable{c}}, errors.Join(errs[:]...)
}

func (f field) parse(text string) (values set, err error) {
	for term := range strings.SplitSeq(text, ",") {
		more, err := f.parseTerm(term)
		if err != nil {
			return 0, err
		}
		values |= more
	}
	return values, nil
}

// parseDays also reads the terms that ruleOf knows.
func (f field) parseDays(text string, ruleOf func(field, string) dayRule) (values set, rules []dayRule, err error) {
	if f.node && text == "?" {
		text = "*"
	}
	terms := slices.DeleteFunc(strings.Split(text, ","), func(term string) bool {
		rule := ruleOf(f, term)
		if rule != nil {
			rules = append(rules, rule)
		}
		return rule != nil
	})
	if len(terms) > 0 {
		values, err = f.parse(strings.Join(terms, ","))
	}
	return values, rules, err
}

func (f field) parseTerm(term string) (values set, err error) {
	span, stepText, stepped := strings.Cut(term, "/")
	firstText, lastText, ranged := strings.Cut(span, "-")
	first, firstOK := f.value(firstText)
	last, lastOK := first, true
	step, stepErr := strconv.ParseUint(stepText, 10, 16)
	switch {
	case !stepped:
		step = 1
	case stepErr != nil || step == 0:
		return 0, fmt.Errorf("the step in %q must be a number from 1", term)
	}
	switch {
	case span == "*":
		first, firstOK, last = f.low, true, f.high
	case ranged:
		last, lastOK = f.value(lastText)
	case stepped && f.node:
		return 0, fmt.Errorf("the step in %q needs a range or a star", term)
	case stepped:
		last = f.high
	}
	if !firstOK || !lastOK {
		return 0, fmt.Errorf("the %s %q must be from %d to %d", f.name, term, f.low, f.high)
	}
	size := f.high - f.low + 1
	if last < first {
		if !f.node && f.name == "weekday" && last == 0 {
			return 0, fmt.Errorf("the range %q is reversed, so Debian's cron never runs it; end it with 7 for Sunday", term)
		}
		if !f.node {
			return 0, fmt.Errorf("the range %q is reversed", term)
		}
		if f.name == "weekday" {
			size = 7
		}
		last += size
	}
	for n := first; n <= last; n += int(step) {
		values |= 1 << (f.low + (n-f.low)%size)
	}
	return values, nil
}

func (f field) value(text string) (int, bool) {
	if i := slices.IndexFunc(f.names, func(name string) bool { return text == name[:3] || f.node && text == name }); i >= 0 {
		return f.low + i, true
	}
	n, err := strconv.ParseUint(text, 10, 8)
	return int(n), err == nil && f.low <= int(n) && int(n) <= f.high
}

// dayRule reads L and LW, and node-cron's L-n and nW.
func (f field) dayRule(term string) dayRule {
	before, isBefore := f.value(strings.TrimPrefix(term, "l-"))
	target, isTarget := f.value(strings.TrimSuffix(term, "w"))
	switch {
	case term == "l":
		return func(day int, _ time.Weekday, days int) bool { return day == days }
	case term == "lw":
		return nearestWorkday(0)
	case f.node && isBefore && term[0] == 'l':
		return func(day int, _ time.Weekday, days int) bool { return day == days-before }
	case f.node && isTarget && strings.HasSuffix(term, "w"):
		return nearestWorkday(target)
	}
	return nil
}

// weekdayRule reads dL and d#n.
func (f field) weekdayRule(term string) dayRule {
	if name, last := strings.CutSuffix(term, "l"); last {
		if wanted, ok := f.value(name); ok {
			return func(day int, weekday time.Weekday, days int) bool { return int(weekday) == wanted%7 && day+7 > days }
		}
	}
	name, nthText, _ := strings.Cut(term, "#")
	wanted, ok := f.value(name)
	if nth, isNth := (field{low: 1, high: 5}).value(nthText); ok && isNth {
		return func(day int, weekday time.Weekday, _ int) bool { return int(weekday) == wanted%7 && (day+6)/7 == nth }
	}
	return nil
}
