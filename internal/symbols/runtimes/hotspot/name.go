package hotspot

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"phased/word"
)

// varying matches the parts of generated classes' names that differ from run to run. Its groups are kept.
var varying = regexp.MustCompile(`[+/]0x[0-9a-f]+$` + // any hidden class
	`|(\$\$Lambda)\$\d+` +
	`|(jdk/proxy)\d+|(\$Proxy)\d+$` +
	`|^(jdk/internal/reflect/Generated\w+Accessor)\d+$` +
	`|(CGLIB)\$\$[0-9a-f]+|(\$(?:ByteBuddy|HibernateProxy|MockitoMock))\$\w+`)

// describe takes a class's name as the VM has it, with slashes. The source file may be unknown.
func describe(class, name, file string) word.Method {
	if strings.ContainsAny(class, "$+") || strings.HasPrefix(class, "jdk/") { // few others can match, and matching is slow
		class = varying.ReplaceAllString(class, "$1$2$3$4$5$6")
	}
	m := word.Method{Function: strings.ReplaceAll(class, "/", ".") + "." + name, Origin: word.Script}
	if m.Object = "[java]"; file != "" {
		m.Object = path.Base(file)
		m.Path = path.Join(path.Dir(class), m.Object)
	}
	if isLibrary(class) {
		m.Origin = word.ScriptLibrary
	}
	return m
}

// isLibrary goes by the package, since a class does not say which jar it came from. The JDK's tools are programs.
func isLibrary(class string) bool {
	return hasAnyPrefix(class, "java/", "javax/", "jdk/", "sun/", "com/sun/", "kotlin/", "kotlinx/", "scala/", "clojure/", "groovy/") &&
		!hasAnyPrefix(class, "com/sun/tools/", "jdk/javadoc/", "jdk/jshell/")
}

// isHidden reports whether a class only passes on the call of a lambda or a method handle. Java's own stack traces leave
// these out too, and the VM replaces those of method handles as they warm up.
func isHidden(class string) bool {
	return strings.Contains(class, "$$Lambda") && strings.Contains(class, "0x") ||
		strings.HasPrefix(class, "java/lang/invoke/") && (strings.Contains(class, "/LambdaForm$") && strings.Contains(class, "0x") || strings.HasSuffix(class, "$Holder"))
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// fromModifiedUTF8 joins the surrogate pairs that Java encodes one half at a time.
func fromModifiedUTF8(b []byte) string {
	half := func(b []byte) rune { return 0xd000 | rune(b[1]&0x3f)<<6 | rune(b[2]&0x3f) }
	text := make([]byte, 0, len(b))
	for len(b) > 0 {
		if len(b) >= 6 && b[0] == 0xed && b[1]&0xf0 == 0xa0 && b[3] == 0xed && b[4]&0xf0 == 0xb0 {
			text, b = utf8.AppendRune(text, utf16.DecodeRune(half(b), half(b[3:]))), b[6:]
		} else {
			text, b = append(text, b[0]), b[1:]
		}
	}
	return string(text)
}
