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

// placedYAML is how viper reads the file. It notes the line of each key, and leaves every value as the
// text that was typed, so that 0644 or 1.10 in a command stays as it is.
type placedYAML struct {
	lines map[string]int
	nodes int
}

func (y *placedYAML) Decoder(string) (viper.Decoder, error) { return y, nil }

func (y *placedYAML) Decode(text []byte, into map[string]any) error {
	var root, extra yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(text))
	if err := documents.Decode(&root); errors.Is(err, io.EOF) {
		return errors.New("it is empty: start from the example, configs/phased.yaml")
	} else if err != nil {
		return fmt.Errorf("%w: indent with plain spaces, and quote values that begin with * or hold a colon", err)
	}
	if err := documents.Decode(&extra); !errors.Is(err, io.EOF) && (err != nil || extra.Content[0].Tag != "!!null") {
		return errors.New("it holds a second document: remove the ---")
	}
	value, err := y.plain(root.Content[0], "")
	top, isMap := value.(map[string]any)
	if err == nil && !isMap && value != nil {
		err = fmt.Errorf("line %d: the file must be keys and values, such as targets: [...]", root.Line)
	}
	maps.Copy(into, top)
	return err
}

func (y *placedYAML) plain(node *yaml.Node, key string) (any, error) {
	if y.nodes++; y.nodes > maxNodes || len(key) > 1000 {
		return nil, fmt.Errorf("line %d: the file is too large or too deep: use fewer aliases", node.Line)
	}
	switch {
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

func (y *placedYAML) mapping(node *yaml.Node, key string) (any, error) {
	own, merged := map[string]any{}, map[string]any{}
	for pair := range slices.Chunk(node.Content, 2) {
		name := strings.ToLower(pair[0].Value)
		at := strings.TrimPrefix(key+"."+name, ".")
		if _, twice := own[name]; twice {
			return nil, fmt.Errorf("line %d: %s is given twice: keep one", pair[0].Line, at)
		}
		if pair[0].Tag == "!!merge" {
			at = key
		} else {
			y.lines[at] = pair[0].Line
		}
		value, err := y.plain(pair[1], at)
		if err != nil {
			return nil, err
		}
		if inherited, ok := value.(map[string]any); ok && pair[0].Tag == "!!merge" {
			maps.Copy(merged, inherited)
		} else {
			own[name] = value
		}
	}
	maps.Copy(merged, own)
	return merged, nil
}

// line returns the line of a key, or of the nearest that encloses it; 0 if the file has neither.
func (y *placedYAML) line(key string) int {
	for y.lines[key] == 0 && key != "" {
		key = key[:max(0, strings.LastIndexAny(key, ".["))]
	}
	return y.lines[key]
}
