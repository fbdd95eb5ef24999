package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

const maxNodes = 200_000 // aliases can multiply a small file

// A yamlDecoder reads the file for viper. It records the line of each key, and leaves every value as the
// text that was typed, so that 0644 or 1.10 in a command stays as it is.
type yamlDecoder struct {
	lines    map[string]int
	top      map[string]any
	nodes    int
	warnings faults
}

func (y *yamlDecoder) Decoder(string) (viper.Decoder, error) { return y, nil }

func (y *yamlDecoder) Decode(text []byte, into map[string]any) error {
	var root, extra yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(text))
	err := documents.Decode(&root)
	if errors.Is(err, io.EOF) {
		return errors.New("it is empty: start from the example, configs/phased.yaml")
	}
	if err == nil { // a fault may end the first document early, and show only in what follows
		err = documents.Decode(&extra)
	}
	switch {
	case errors.Is(err, io.EOF):
	case err != nil:
		return fmt.Errorf("%w: indent with plain spaces, and quote values that begin with *, or hold a colon or a #", err)
	case extra.Content[0].Tag != "!!null":
		return errors.New("it holds a second document: remove the ---")
	}
	value, err := y.plain(root.Content[0], "")
	top, isMap := value.(map[string]any)
	if err == nil && !isMap && value != nil {
		err = fmt.Errorf("line %d: the file must be keys and values, such as targets: [...]", root.Line)
	}
	y.top = top
	maps.Copy(into, top)
	return err
}

func (y *yamlDecoder) plain(node *yaml.Node, key string) (any, error) {
	if y.nodes++; y.nodes > maxNodes || len(key) > 1000 {
		return nil, fmt.Errorf("line %d: the file is too large or too deep: use fewer aliases", node.Line)
	}
	y.suspect(node, key)
	switch {
	case node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!"):
		return nil, fmt.Errorf("line %d: YAML takes %s as a tag, and drops it: quote the value", node.Line, node.Tag)
	case node.Kind == yaml.AliasNode:
		return y.plain(node.Alias, key)
	case node.Kind == yaml.MappingNode:
		return y.mapping(node, key)
	case node.Kind == yaml.ScalarNode && node.Tag == "!!null" && !strings.HasSuffix(key, "]"):
		return nil, nil
	case node.Kind == yaml.ScalarNode:
		return node.Value, nil
	}
	items := make([]any, len(node.Content))
	for i, item := range node.Content {
		var err error
		at := fmt.Sprintf("%s[%d]", key, i)
		y.lines[at] = item.Line
		if items[i], err = y.plain(item, at); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (y *yamlDecoder) mapping(node *yaml.Node, key string) (any, error) {
	values, given := map[string]any{}, map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		name := strings.ToLower(pair[0].Value)
		at := strings.TrimPrefix(key+"."+name, ".")
		if given[name] {
			return nil, fmt.Errorf("line %d: %s is given twice: keep one", pair[0].Line, at)
		}
		if strings.ContainsAny(name, ".[]") {
			return nil, fmt.Errorf("line %d: there is no key %q: put one key inside another, as in match: {name: redis}", pair[0].Line, name)
		}
		given[name] = true
		var err error
		if pair[0].Tag == "!!merge" {
			err = y.merge(pair[1], key, values)
		} else {
			y.lines[at] = pair[0].Line
			values[name], err = y.plain(pair[1], at)
		}
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// merge adds the keys that values lacks, from one mapping or from each of a list.
func (y *yamlDecoder) merge(node *yaml.Node, key string, values map[string]any) error {
	sources := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		sources = node.Content
	}
	for _, source := range sources {
		value, err := y.plain(source, key)
		if err != nil {
			return err
		}
		inherited, ok := value.(map[string]any)
		if !ok {
			return fmt.Errorf("line %d: << merges keys and values: give it an alias of some, as in <<: *first", source.Line)
		}
		maps.Copy(inherited, values)
		maps.Copy(values, inherited)
	}
	return nil
}

// line returns the line of a key, or of the nearest that encloses it; 0 if the file has neither.
func (y *yamlDecoder) line(key string) int {
	for y.lines[key] == 0 && key != "" {
		key = key[:max(0, strings.LastIndexAny(key, ".["))]
	}
	return y.lines[key]
}
