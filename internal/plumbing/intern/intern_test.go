package intern

import (
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

func TestRowsShareTheStringsThatTheyHaveInCommon(t *testing.T) {
	type step struct{ Why string }
	type row struct {
		Name  string
		Steps []step
		Next  *row
		back  *row
	}
	first := &row{Name: strings.Clone("arena"), Steps: []step{{strings.Clone("arena")}}, Next: &row{Name: "lobby"}}
	first.Next.back = first
	new(Pool).ShareFields(first)

	assert.Same(t, unsafe.StringData(first.Name), unsafe.StringData(first.Steps[0].Why))
	assert.Equal(t, []string{"arena", "arena", "lobby"}, []string{first.Name, first.Steps[0].Why, first.Next.Name})
}
