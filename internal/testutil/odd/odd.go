// Package odd generates values of any type, with the extremes of each kind more often than not.
package odd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"time"
)

const maxDepth = 6

var (
	texts = []string{
		"", "a", "b", " ", "\x00", "\xff\xfe", "é\u2028🎮", `"</script>\`, "a\r\nb", "%s%!", "{{ . }}", "-1", "NaN", "1e999",
		"10000-01-01T00:00:00Z", strings.Repeat("é", 129), strings.Repeat("long ", 1000),
	}
	integers = []int64{0, 1, -1, 7, math.MaxInt32, 1<<53 + 1, math.MaxInt64, math.MinInt64}
	floats   = []float64{0, -1.5, 1e-30, math.MaxFloat32, math.Inf(1), math.Inf(-1)}
	times    = []time.Time{
		{}, time.Unix(0, 0), time.Unix(-1, 1), time.Unix(1_800_000_000, 123_456_789), time.Unix(0, math.MinInt64), time.Unix(0, math.MaxInt64),
		// The furthest that a duration can move a record's time.
		time.Unix(0, math.MinInt64).Add(math.MinInt64), time.Unix(0, math.MaxInt64).Add(math.MaxInt64),
	}
)

// Pick returns one of the values.
func Pick[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

// New returns a value whose exported fields are filled.
func New[T any](random *rand.Rand) (value T) {
	Fill(random, reflect.ValueOf(&value).Elem())
	return value
}

// Fill is [New] for a type that is known only at run time. It panics on a kind that cannot be stored.
func Fill(random *rand.Rand, v reflect.Value) { fill(random, v, 0) }

func fill(random *rand.Rand, v reflect.Value, depth int) {
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(Pick(random, times...).UTC()))
	case v.CanInt():
		v.SetInt(Pick(random, integers...))
	case v.CanUint():
		v.SetUint(uint64(Pick(random, integers...)))
	case v.CanFloat():
		v.SetFloat(Pick(random, floats...))
	case v.Kind() == reflect.Bool:
		v.SetBool(Pick(random, false, true))
	case v.Kind() == reflect.String:
		v.SetString(Pick(random, texts...))
	default:
		fillComposite(random, v, depth+1)
	}
}

func fillComposite(random *rand.Rand, v reflect.Value, depth int) {
	size := 0
	if depth < maxDepth {
		size = random.IntN(4)
	}
	generate := func(t reflect.Type) reflect.Value {
		value := reflect.New(t).Elem()
		fill(random, value, depth)
		return value
	}
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if value.CanSet() && field.Tag.Get("cbor") != "-" || field.Anonymous && value.Kind() == reflect.Struct {
				fill(random, value, depth)
			}
		}
	case reflect.Array:
		for _, item := range v.Seq2() {
			fill(random, item, depth)
		}
	case reflect.Pointer:
		if size > 0 {
			v.Set(generate(v.Type().Elem()).Addr())
		}
	case reflect.Slice:
		for range size {
			v.Set(reflect.Append(v, generate(v.Type().Elem())))
		}
	case reflect.Map:
		for range size {
			if v.IsNil() {
				v.Set(reflect.MakeMap(v.Type()))
			}
			v.SetMapIndex(generate(v.Type().Key()), generate(v.Type().Elem()))
		}
	default:
		panic(fmt.Sprintf("a %v cannot be read back as it was written", v.Type()))
	}
}
