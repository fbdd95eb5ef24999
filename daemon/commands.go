package daemon

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"phased/internal/proc/launch"
)

var (
	scriptOption = regexp.MustCompile(`^-[a-z]*[ce]$`)
	shellSyntax  = regexp.MustCompile("^([|&;]{1,2}|~)$|^[0-9&]?[<>]|^~/|^/.*\\*|\\$[{(A-Z]|`")
	wordLikeNote = regexp.MustCompile(`^#[^\s#-]`)
)

// checkCommand refuses a list whose commas were left out.
func (fs *faults) checkCommand(key string, words []string) {
	if len(words) == 0 {
		return
	}
	// A program's own name may have a space, and it need not be installed yet.
	if fields := strings.Fields(words[0]); len(fields) > 1 && !exists(words[0]) && (!strings.Contains(fields[0], "/") || exists(fields[0])) {
		fs.add(key, fmt.Errorf("%q is one word, and no command: put commas between the words, as in [%s]", words[0], strings.Join(fields, ", ")))
	}
}

func exists(command string) bool {
	_, err := launch.Find(command)
	return err == nil
}

// suspectCommand warns of a command that is missing, or that was written as if a shell would read it.
func (fs *faults) suspectCommand(key string, words []string) {
	if len(words) == 0 {
		return
	}
	_, err := launch.Find(words[0])
	fs.add(key, err)
	for i, word := range words {
		if scriptOption.MatchString(word) && isInterpreter(words[:i]) {
			script := words[i+1:]
			fs.addIf(word == "-c" && strings.HasSuffix(words[i-1], "sh") && len(script) > 1 && !strings.Contains(script[0], "$"),
				key, "the shell runs only the one word after -c: put the whole script in quotes")
			return
		}
		fs.addIf(shellSyntax.MatchString(word), key, `no shell reads %q, so the command gets it as it is: use [sh, -c, "..."] if it needs one`, word)
	}
}

var interpreter = regexp.MustCompile(`^(\w*sh|su|runuser|flock|perl|python[\d.]*|ruby|node|php)$`)

func isInterpreter(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return interpreter.MatchString(path.Base(word)) })
}

// suspect warns where YAML has joined or dropped words. Only the parser's nodes show that.
func (y *yamlDecoder) suspect(node *yaml.Node, key string) {
	const swallowed = "%q is read as a comment: quote it if it is part of the value, or put a space after the #"
	if strings.Contains(key, ".match.") || strings.Contains(key, ".when.") {
		y.warnings.addIf(node.Style == 0 && wordLikeNote.MatchString(node.LineComment), key, swallowed, node.LineComment)
	}
	if !strings.HasSuffix(key, ".run") && !strings.HasSuffix(key, ".undo") {
		return
	}
	for i, word := range node.Content {
		for _, comment := range []string{word.HeadComment, word.LineComment, word.FootComment} {
			y.warnings.addIf(wordLikeNote.MatchString(comment), key, swallowed, comment)
		}
		if word.Kind != yaml.ScalarNode || word.Style != 0 || i == 0 {
			continue
		}
		y.warnings.addIf(word.Value == "", key, `word %d is empty: write "" if that is meant`, i+1)
		y.warnings.addIf(strings.Contains(word.Value, " ") && !scriptOption.MatchString(node.Content[i-1].Value),
			key, "%q is one word: split it into several, or quote it if it is meant as one", word.Value)
	}
}
