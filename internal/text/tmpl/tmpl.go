// Package tmpl is text/template with every printed value escaped for where it lands.
package tmpl

import (
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"text/template"
	"text/template/parse"
	"time"
)

// An Escape makes a value safe in one kind of text.
type Escape func(string) string

// Plain escapes nothing.
func Plain(text string) string { return text }

// JSON escapes for the inside of a JSON string.
func JSON(text string) string {
	quoted, _ := toJSON(text) // A string always encodes.
	return string(quoted[1 : len(quoted)-1])
}

// URL escapes for a path segment, a query or a form.
func URL(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// For returns the escape for a body of that media type.
func For(contentType string) Escape {
	contentType = strings.ToLower(contentType)
	switch {
	case strings.Contains(contentType, "json"):
		return JSON
	case strings.Contains(contentType, "urlencoded"):
		return URL
	case strings.Contains(contentType, "xml"), strings.Contains(contentType, "html"):
		return template.HTMLEscapeString
	}
	return Plain
}

// Template renders a struct of type T.
type Template[T any] struct{ parsed *template.Template }

// encoded is a whole JSON value.
type encoded string

func toJSON(value any) (encoded, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return encoded(strings.TrimSuffix(text.String(), "\n")), err
}

// Parse compiles text and tries it on the zero T, so that a mistyped field fails now. Field names
// may be in any letter case. The function `json` prints a whole JSON value.
func Parse[T any](text string, escape Escape) (Template[T], error) {
	parsed, err := template.New("template").Option("missingkey=zero").Funcs(template.FuncMap{
		"json":   toJSON,
		"escape": func(value any) string { return printValue(value, escape) },
	}).Parse(text)
	if err != nil {
		return Template[T]{}, err
	}
	for _, defined := range parsed.Templates() {
		rewrite(defined.Root, reflect.TypeFor[T](), true)
	}
	t := Template[T]{parsed}
	_, err = t.Render(*new(T))
	return t, err
}

// Render returns the text for data.
func (t Template[T]) Render(data T) (string, error) {
	var text strings.Builder
	err := t.parsed.Execute(&text, data)
	return text.String(), err
}

func printValue(value any, escape Escape) string {
	switch value := value.(type) {
	case encoded:
		if intoJSON := escape(`"`) == JSON(`"`); intoJSON {
			return string(value)
		}
	case time.Time:
		if value.IsZero() {
			return ""
		}
		return escape(value.UTC().Format(time.RFC3339Nano))
	}
	return escape(fmt.Sprint(value))
}

// rewrite ends each printing action with `escape`, and spells fields as data does. Inside
// `range` and `with`, the dot is not data.
func rewrite(node parse.Node, data reflect.Type, dotIsData bool) {
	var children []parse.Node
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			children = n.Nodes
		}
	case *parse.IfNode:
		children = []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.RangeNode:
		children = []parse.Node{n.Pipe, n.ElseList}
		rewrite(n.List, data, false)
	case *parse.WithNode:
		children = []parse.Node{n.Pipe, n.ElseList}
		rewrite(n.List, data, false)
	case *parse.ActionNode:
		children = []parse.Node{n.Pipe}
		if len(n.Pipe.Decl) == 0 {
			n.Pipe.Cmds = append(n.Pipe.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier("escape")}})
		}
	case *parse.PipeNode:
		for _, command := range n.Cmds {
			children = append(children, command.Args...)
		}
	case *parse.FieldNode:
		if dotIsData {
			respell(&n.Ident[0], data)
		}
	case *parse.VariableNode:
		if n.Ident[0] == "$" && len(n.Ident) > 1 {
			respell(&n.Ident[1], data)
		}
	}
	for _, child := range children {
		rewrite(child, data, dotIsData)
	}
}

func respell(name *string, data reflect.Type) {
	if field, ok := data.FieldByNameFunc(func(field string) bool { return strings.EqualFold(field, *name) }); ok {
		*name = field.Name
	}
}
