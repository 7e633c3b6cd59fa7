package tmpl

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type data struct {
	Text   string
	At     time.Time
	Labels map[string]string
	Names  map[string]string
}

func TestValuesAreEscapedForWhereTheyLand(t *testing.T) {
	d := data{Text: "a \"b\"\n<&>", At: time.Unix(1, 0), Labels: map[string]string{"k": `"`}, Names: map[string]string{"text": "label"}}
	for _, c := range []struct{ contentType, template, want string }{
		{"application/json", `"{{ .Text }}"`, `"a \"b\"\n<&>"`},
		{"application/json", `{{ .text | json }} {{ json .Labels }}`, `"a \"b\"\n<&>" {"k":"\""}`},
		{"application/json", `{{ range $k, $v := .labels }}{{ $v }}{{ end }}{{ .Labels.none }}`, `\"`},
		{"application/json", `{{ define "x" }}{{ . }}{{ end }}{{ if .Text }}{{ template "x" .Labels.k }}{{ end }}`, `\"`},
		{"application/x-www-form-urlencoded", `t={{ .Text }}`, `t=a%20%22b%22%0A%3C%26%3E`},
		{"application/x-www-form-urlencoded", `t={{ json .Text }}`, `t=%22a%20%5C%22b%5C%22%5Cn%3C%26%3E%22`},
		{"text/html", `{{ json .Text }}`, `&#34;a \&#34;b\&#34;\n&lt;&amp;&gt;&#34;`},
		{"text/plain", `{{ with .names }}{{ .text }} {{ $.at }}{{ end }}`, "label 1970-01-01T00:00:01Z"},
		{"text/html", `{{ .Text }}`, "a &#34;b&#34;\n&lt;&amp;&gt;"},
		{"text/plain", `{{ .At }}`, "1970-01-01T00:00:01Z"},
	} {
		parsed, err := Parse[data](c.template, For(c.contentType))
		require.NoError(t, err)
		got, err := parsed.Render(d)
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}
}

func TestAMistypedFieldFailsAtOnce(t *testing.T) {
	_, err := Parse[data]("{{ .Txet }}", Plain)
	assert.ErrorContains(t, err, "Txet")
}
