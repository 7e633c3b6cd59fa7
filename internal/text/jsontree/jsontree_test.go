package jsontree

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fastjson"
)

// pieces are put together at random. They are what JSON is made of, and what comes close.
var pieces = []string{
	`{`, `}`, `[`, `]`, `,`, `:`, `"`, ` `, "\n", "\t", "\x00", "\x1f", "\x7f", "\xff", `é`, `a`, `plain text`,
	`\`, `\\`, `\"`, `\/`, `\n`, `\b`, `\x`, `\u`, `\u00`, `\u0061`, `\u00E9`, `\ud83d`, `\ude00`, `\u+123`,
	`null`, `nul`, `true`, `false`, `NaN`, `nan`, `Inf`, `-`, `+`, `0`, `12`, `.5`, `e`, `E3`, `"a"`, `"a":`,
}

func randomJSON(r *rand.Rand, depth int) string {
	some := func(most int, separator string, one func() string) string {
		list := make([]string, r.IntN(most+1))
		for i := range list {
			list[i] = one()
		}
		return strings.Join(list, separator)
	}
	piece := func() string { return pieces[r.IntN(len(pieces))] }
	switch kind := r.IntN(6); {
	case kind == 0 && depth > 0:
		return "[" + some(3, ", ", func() string { return randomJSON(r, depth-1) }) + "]"
	case kind <= 2 && depth > 0:
		return "{" + some(3, ",", func() string { return `"` + some(2, "", piece) + `" :` + randomJSON(r, depth-1) }) + "}"
	case kind == 3:
		return some(2, "", piece)
	}
	return `"` + some(6, "", piece) + `"`
}

// requireSameAsFastjson reports whether the text is valid. Stored ids and fingerprints are made of what
// fastjson read, so the two must agree even where it departs from the standard.
func requireSameAsFastjson(t *testing.T, text string) bool {
	want, err := fastjson.Parse(text)
	got := new(Parser).Parse([]byte(text))
	require.Equal(t, err == nil, got != nil, "%q", text)
	if got != nil {
		requireSameValue(t, want, got, text)
	}
	return got != nil
}

func requireSameValue(t *testing.T, want *fastjson.Value, got *Value, text string) {
	require.Equal(t, want.String(), string(got.JSON()), "as sent: %q", text)
	require.Equal(t, string(want.GetStringBytes()), string(got.Content()), "%q", text)
	require.Equal(t, map[fastjson.Type]Kind{
		fastjson.TypeNull: Null, fastjson.TypeTrue: Bool, fastjson.TypeFalse: Bool, fastjson.TypeNumber: Number,
		fastjson.TypeString: String, fastjson.TypeArray: Array, fastjson.TypeObject: Object,
	}[want.Type()], got.Kind(), "%q", text)

	for i, element := range want.GetArray() {
		requireSameValue(t, element, got.Element(i), text)
	}
	for _, name := range []string{"a", `\\`} {
		if member := want.Get(name); member != nil {
			requireSameValue(t, member, got.Member(name), text)
		} else {
			require.Nil(t, got.Member(name), "%q", text)
		}
	}
	var names []string
	var members []*Value
	for name, member := range got.Members() {
		names, members = append(names, string(name)), append(members, member)
	}
	want.GetObject().Visit(func(name []byte, member *fastjson.Value) {
		require.Equal(t, string(name), names[0], "%q", text)
		requireSameValue(t, member, members[0], text)
		names, members = names[1:], members[1:]
	})
	require.Equal(t, want.String(), string(got.JSON()), "once read: %q", text)
}

func TestRandomTextIsReadAsFastjsonReadsIt(t *testing.T) {
	const total = 50_000
	r, valid := rand.New(rand.NewPCG(1, 2)), 0
	for range total {
		text := randomJSON(r, 3)
		if r.IntN(4) == 0 {
			at := r.IntN(len(text) + 1)
			text = text[:at] + pieces[r.IntN(len(pieces))] + text[min(at+r.IntN(3), len(text)):]
		}
		if requireSameAsFastjson(t, text) {
			valid++
		}
	}
	assert.InDelta(t, total/2, valid, total/4, "both valid and invalid text is tried")
}

func FuzzParse(f *testing.F) {
	f.Add(`{"a": [1, -Inf, null, "\ud83d\ude00\n"], "\u0061": {"b": true}}`)
	f.Fuzz(func(t *testing.T, text string) { requireSameAsFastjson(t, text) })
}

func TestDepthIsBounded(t *testing.T) {
	nested := func(depth int, inner string) string {
		return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
	}
	assert.True(t, requireSameAsFastjson(t, nested(MaxDepth, "")))
	assert.False(t, requireSameAsFastjson(t, nested(MaxDepth, "1")))
}

func TestParsePrefixStopsAtTheEndOfTheValue(t *testing.T) {
	const first = `{"a": ["}\"", 1]}`
	text := []byte(first + `, {"a": 2}`)
	for cut := range len(first) {
		v, size := new(Parser).ParsePrefix(text[:cut])
		assert.Nil(t, v)
		assert.Zero(t, size)
	}
	v, size := new(Parser).ParsePrefix(text)
	assert.Equal(t, `}"`, string(v.Member("a").Element(0).Content()))
	assert.Equal(t, len(first), size)
}

func TestValuesLastUntilReset(t *testing.T) {
	var p Parser
	text := []byte(`{"a": "x\ty"}`)
	first := p.Parse(text)
	for range 1000 {
		require.Equal(t, "x\ty", string(p.Parse(text).Member("a").Content()))
	}
	clear(text)
	assert.Equal(t, "x\ty", string(first.Member("a").Content()))
}
