package daemon

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"phased/internal/profile/history"
	"phased/internal/session"
	"phased/word/profile"
)

const maxConfig = 4 << 20

// Defaults are the keys that a flag or a PHASED_ variable can override, with their default values.
var Defaults = map[string]string{
	"socket": DefaultSocket, "socket_group": "", "state_dir": DefaultStateDir, "log": "", "metrics": "",
	"source": string(profile.Auto), "overhead": "5%", "dry_run": "false", "history": "off",
}

// Load reads and checks a configuration. The environment overrides the file, and flags override both.
func Load(path string, flags *pflag.FlagSet) (*Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w: give the configuration with --config FILE", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxConfig+1))
	if err != nil {
		return nil, fmt.Errorf("%w: give --config a YAML file", err)
	}
	if len(text) > maxConfig {
		return nil, fmt.Errorf("%s is over %d MiB: give --config a YAML file", path, maxConfig>>20)
	}
	return parse(path, text, flags)
}

func parse(path string, text []byte, flags *pflag.FlagSet) (*Config, error) {
	document := &yamlDecoder{lines: map[string]int{}}
	v := viper.NewWithOptions(viper.WithDecoderRegistry(document), viper.KeyDelimiter("\x00"))
	v.SetConfigType("yaml")
	v.SetEnvPrefix("phased")
	v.AutomaticEnv()
	overridden := map[string]string{}
	for key, value := range Defaults {
		v.SetDefault(key, value)
		if variable := "PHASED_" + strings.ToUpper(key); os.Getenv(variable) != "" {
			overridden[key] = variable
		}
		if flag := flags.Lookup(strings.ReplaceAll(key, "_", "-")); flag != nil && flag.Changed {
			v.Set(key, flag.Value.String())
			overridden[key] = "--" + flag.Name
		}
	}
	if err := v.ReadConfig(bytes.NewReader(text)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}

	config := new(Config)
	withLines := func(found faults) (all []error) {
		slices.SortStableFunc(found, func(a, b fault) int { return cmp.Compare(document.line(a.key), document.line(b.key)) })
		for _, f := range found {
			place := cmp.Or(overridden[f.key], fmt.Sprintf("%s:%d: %s", path, document.line(f.key), f.key))
			all = append(all, fmt.Errorf("%s: %w", place, f.err))
		}
		return all
	}
	for key := range overridden {
		delete(document.top, key)
	}
	found, warnings := checkTyped(document.top)
	if found = append(found, decode(v, maps.Keys(document.lines), config)...); found == nil {
		found = config.check()
	}
	if found != nil {
		return nil, Faults(withLines(found)[:min(len(found), 10)])
	}
	warnings.add("overhead", session.SuspectPercent(v.GetString("overhead")))
	config.Warnings = append(suspectVariables(), withLines(slices.Concat(warnings, document.warnings, config.suspect()))...)
	return config, nil
}

// Faults lists what is wrong with a configuration, each with its line or its source.
type Faults []error

func (fs Faults) Error() string { return errors.Join(fs...).Error() }

func decode(v *viper.Viper, keys iter.Seq[string], config *Config) (fs faults) {
	for _, key := range slices.Sorted(keys) {
		dot := strings.LastIndex(key, ".")
		known := knownKeys[indexes.ReplaceAllString(key[:max(0, dot)], "")]
		if known != nil && !strings.HasSuffix(key, "]") && !slices.Contains(known, key[dot+1:]) {
			fs.add(key, fmt.Errorf("there is no such key: use one of %s%s", strings.Join(known, ", "), placeOf(key[dot+1:])))
		}
	}
	fs.collect(v.Unmarshal(config, func(c *mapstructure.DecoderConfig) { c.WeaklyTypedInput, c.DecodeHook = false, fromText }))
	return fs
}

// placeOf returns a hint on where a misplaced key belongs, or "" for an unknown key.
func placeOf(name string) string {
	for _, parent := range slices.Sorted(maps.Keys(knownKeys)) {
		if slices.Contains(knownKeys[parent], name) {
			return fmt.Sprintf("; %s belongs in %s, so check its indentation", name, cmp.Or(parent, "the top level"))
		}
	}
	return ""
}

var (
	indexes   = regexp.MustCompile(`\[\d+\]`)
	knownKeys = map[string][]string{
		"":              append(slices.Sorted(maps.Keys(Defaults)), "targets", "rules"),
		"targets":       {"name", "match", "min_phase", "overhead", "rate"},
		"targets.match": {"unit", "cgroup", "name", "exe", "pid", "thread"},
		"rules":         {"target", "when", "hold", "run", "undo", "timeout"},
		"rules.when":    {"function", "label", "thread", "waiting", "phase", "idle", "new", "steady"},
	}
)

// collect finds the errors of single keys in the tree that mapstructure returns.
func (fs *faults) collect(err error) {
	switch err := err.(type) { //nolint:errorlint // it walks the tree itself
	case *mapstructure.DecodeError:
		fs.add(strings.ToLower(err.Name()), err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, each := range err.Unwrap() {
			fs.collect(each)
		}
	case interface{ Unwrap() error }:
		fs.collect(err.Unwrap())
	default:
		fs.add("", err)
	}
}

// fromText converts what was typed to the type of its field.
func fromText(from, to reflect.Type, value any) (any, error) {
	text, isText := value.(string)
	switch kind := to.Kind(); {
	case to == reflect.TypeFor[[]string]() && from.Kind() != reflect.Slice:
		return nil, errors.New("give a list of words, such as [tuned-adm, profile, balanced]: no shell splits it")
	case kind == reflect.Slice && from.Kind() != reflect.Slice:
		return nil, errors.New("give a list, with a - before each entry")
	case kind == reflect.Struct && from.Kind() != reflect.Map:
		return nil, errors.New("give keys and values, as in {key: value}")
	case kind == reflect.Slice, kind == reflect.Struct:
		return value, nil
	case !isText:
		return nil, errors.New("give one value, and quote it if it holds a colon or brackets")
	}
	switch reflect.Zero(to).Interface().(type) {
	case time.Duration:
		length, err := parseDuration(text)
		return length, hint(err != nil || length < 0, text, "a time with its unit, such as 500ms or 2s")
	case session.Percent:
		var percent session.Percent
		err := percent.Set(text)
		return percent, err
	case history.Size:
		return history.ParseSize(text)
	case int:
		number, err := strconv.Atoi(text)
		return number, hint(err != nil, text, "a whole number")
	case float64:
		number, err := strconv.ParseFloat(text, 64)
		return number, hint(err != nil, text, "a number")
	case bool:
		word := slices.Index([]string{"false", "true", "no", "yes", "off", "on", "0", "1"}, strings.ToLower(text))
		return word%2 == 1, hint(word < 0, text, "true or false")
	}
	return text, nil
}

func hint(wrong bool, text, wanted string) error {
	if wrong {
		return fmt.Errorf("%q is not %s", text, wanted)
	}
	return nil
}
