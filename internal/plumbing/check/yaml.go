package check

import (
	"errors"
	"fmt"
	"reflect"

	"go.yaml.in/yaml/v3"
)

// maxFileErrors is a screenful, since a generated file may repeat one mistake thousands of times.
const maxFileErrors = 10

// DecodeYAML is [Unmarshal] for a file that jobwatch reads itself, and gives the line of each mistake.
// The fields of target need yaml tags that equal their mapstructure tags.
func DecodeYAML(node *yaml.Node, target any) error {
	w := yamlWalk{merged: map[*yaml.Node]bool{}}
	node = w.value(node, reflect.TypeOf(target), "")
	if len(w.errs) > 0 {
		return errors.Join(w.errs...)
	}
	return node.Decode(target)
}

// yamlWalk replaces the nodes of durations. It leaves a value of the wrong shape to the decoder.
type yamlWalk struct {
	errs []error
	// merged has what `<<` has led to, so that an anchor which contains itself ends the walk.
	merged map[*yaml.Node]bool
}

func (w *yamlWalk) value(node *yaml.Node, t reflect.Type, path string) *yaml.Node {
	content := resolved(node)
	switch inner := written(t); {
	case inner == durationType && content.Kind == yaml.ScalarNode && content.ShortTag() != "!!null":
		text, err := plainDuration(path, content.Value)
		w.note(node, err)
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Line: node.Line}
	case inner.Kind() == reflect.Slice && content.Kind == yaml.SequenceNode:
		for i, item := range content.Content {
			content.Content[i] = w.value(item, inner.Elem(), path)
		}
	case keysOf(t) != nil && content.Kind == yaml.MappingNode:
		w.section(content, t, path)
	}
	return node
}

func (w *yamlWalk) section(section *yaml.Node, t reflect.Type, path string) {
	for i := 0; i+1 < len(section.Content); i += 2 {
		key, value := resolved(section.Content[i]), section.Content[i+1]
		if key.ShortTag() == "!!merge" {
			w.merge(resolved(value), t, path)
			continue
		}
		inner, err := typeAt(t, path, key.Value)
		w.note(key, err)
		if err == nil {
			section.Content[i+1] = w.value(value, inner, join(path, key.Value))
		}
	}
}

func (w *yamlWalk) merge(source *yaml.Node, t reflect.Type, path string) {
	if w.merged[source] {
		return
	}
	w.merged[source] = true
	if source.Kind != yaml.SequenceNode {
		w.value(source, t, path)
		return
	}
	for _, item := range source.Content {
		w.merge(resolved(item), t, path)
	}
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (w *yamlWalk) note(node *yaml.Node, err error) {
	if err != nil && len(w.errs) < maxFileErrors {
		w.errs = append(w.errs, fmt.Errorf("line %d: %w", node.Line, err))
	}
}
