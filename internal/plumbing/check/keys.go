package check

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agnivade/levenshtein"
	"go.opentelemetry.io/collector/config/configoptional"

	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
)

var (
	durationType    = reflect.TypeFor[time.Duration]()
	optionalPackage = reflect.TypeFor[configoptional.Optional[any]]().PkgPath()
	keyCache        sync.Map // of reflect.Type to keys, since a jobs file asks once for each job
)

// keys are those that a section takes, with the type of each. Nil stands for any key.
type keys map[string]reflect.Type

// written returns the type that a user writes, without the pointers and Optionals around it.
func written(t reflect.Type) reflect.Type {
	switch {
	case t.Kind() == reflect.Pointer:
		return written(t.Elem())
	case t.PkgPath() == optionalPackage:
		get, _ := reflect.PointerTo(t).MethodByName("Get")
		return written(get.Type.Out(0))
	}
	return t
}

// keysOf reads mapstructure tags. A type without any is one that reads itself.
func keysOf(section reflect.Type) keys {
	if cached, ok := keyCache.Load(section); ok {
		return cached.(keys)
	}
	var known keys
	if t := written(section); t.Kind() == reflect.Struct {
		known = taggedFields(t)
	}
	if known != nil && section.PkgPath() == optionalPackage {
		known["enabled"] = reflect.TypeFor[bool]()
	}
	keyCache.Store(section, known)
	return known
}

func taggedFields(t reflect.Type) keys {
	known := keys{}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("mapstructure"), ",")
		switch {
		case strings.Contains(options, "remain"):
			return nil
		case strings.Contains(options, "squash"):
			maps.Copy(known, keysOf(field.Type))
		case name != "" && name != "-":
			known[name] = field.Type
		}
	}
	if len(known) == 0 {
		return nil
	}
	return known
}

// typeAt returns the type under a key of a section or map, whose own path is given.
func typeAt(section reflect.Type, path, key string) (reflect.Type, error) {
	if t := written(section); t.Kind() == reflect.Map {
		return t.Elem(), nil
	}
	known := keysOf(section)
	if known == nil {
		return reflect.TypeFor[any](), nil
	}
	if t, ok := known[key]; ok {
		return t, nil
	}
	return nil, fmt.Errorf("%s is not a key; %s", join(path, key), suggest(key, slices.Sorted(maps.Keys(known))))
}

// suggest names the nearest key, or all of them if none is near.
func suggest(wrong string, known []string) string {
	if nearest, isNear := Nearest(wrong, known); isNear {
		return "did you mean " + nearest + "?"
	}
	return "the keys here are " + strings.Join(known, ", ")
}

// Nearest returns the most similar of some known words, and whether it is near enough to have been meant.
func Nearest(wrong string, known []string) (nearest string, isNear bool) {
	const maxTypos = 2
	wrong = strings.ToLower(wrong)
	distance := func(key string) int { return levenshtein.ComputeDistance(wrong, key) }
	// Swapped letters count as two typos, so among equals the key with the same letters wins.
	otherLetters := func(key string) int { return levenshtein.ComputeDistance(SortLetters(wrong), SortLetters(key)) }
	nearest = slices.MinFunc(known, func(a, b string) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(otherLetters(a), otherLetters(b)))
	})
	return nearest, distance(nearest) <= max(maxTypos, len(wrong)/3)
}

// SortLetters returns the same for any two words that differ only in the order of their letters.
func SortLetters(word string) string { return string(slices.Sorted(slices.Values([]rune(word)))) }

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "::" + key
}

// plainDuration rewrites a duration in the units that Go's own parser takes.
func plainDuration(path, text string) (string, error) {
	length, err := duration.Parse(text)
	if err != nil {
		return "", fmt.Errorf("%s is %q, and %w", path, text, err)
	}
	return length.String(), nil
}
