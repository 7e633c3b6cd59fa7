// Package check gives configuration errors one form: the key, the value and what is allowed.
package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// AtLeast refuses a value below least.
func AtLeast[T cmp.Ordered](key string, value, least T) error {
	if value < least {
		return fmt.Errorf("%s is %v, and must be at least %v", key, value, least)
	}
	return nil
}

// Between requires a value from least to most.
func Between[T cmp.Ordered](key string, value, least, most T) error {
	if value < least || value > most {
		return fmt.Errorf("%s is %v, and must be from %v to %v", key, value, least, most)
	}
	return nil
}

// OneOf refuses a value that is not listed.
func OneOf(key, value string, allowed ...string) error {
	if !slices.Contains(allowed, value) {
		return fmt.Errorf("%s is %q, and must be one of %s", key, value, strings.Join(allowed, ", "))
	}
	return nil
}

// KeyOf refuses a value that is not a key of allowed.
func KeyOf[V any](key, value string, allowed map[string]V) error {
	return OneOf(key, value, slices.Sorted(maps.Keys(allowed))...)
}

// Required refuses an empty value.
func Required[T ~string](key string, value T) error {
	if value == "" {
		return fmt.Errorf("%s is required", key)
	}
	return nil
}

// Key names the key that an error is about. It returns nil for nil.
func Key(key string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}
