package fingerprint

import (
	"strings"
	"unicode"
)

// An origin says whose code a frame is.
type origin uint8

const (
	application origin = iota
	library            // counts only in a section with no frame of the application
	plumbing           // generated code, crash handlers and the like, which never count
	panicking          // Go's call of panic
)

// A frame is what stays of a stack frame when the program is rebuilt or moved.
type frame struct {
	function, file string
	origin         origin
	innermostLast  bool
}

func appendFrame(dst []byte, f frame) []byte {
	dst = append(dst, "at"...)
	for _, name := range [...]string{f.function, f.file} {
		if name != "" {
			dst = appendName(append(dst, ' '), name[:min(len(name), maxKept)])
		}
	}
	return dst
}

// appendName leaves out the numbers that compilers hand out: lambda$run$0, <Run>d__3, Tick.func2, v1_14_R1.
func appendName(dst []byte, name string) []byte {
	generated := false
	for i, r := range name {
		if r < '0' || r > '9' {
			generated = r == '$' || r == '_' || r == '.' || r == '-' || r == 'R' && at(name, i-1) == '_' ||
				r == 'v' && at(name, i-1) == '.' || r == 'c' && strings.HasSuffix(name[:i], ".fun") ||
				r == 's' && strings.HasSuffix(name[:i], "DisplayClas")
		} else if generated {
			continue
		}
		if r != unicode.ReplacementChar && unicode.IsPrint(r) {
			dst = append(dst, string(r)...)
		}
	}
	return dst
}

// baseName returns a location's file without directory, extension, line or a bundler's hash.
func baseName(location string) string {
	name := location[strings.LastIndexAny(location, `/\`)+1:]
	if end := strings.IndexAny(name, ".:?"); end >= 0 {
		name = name[:end]
	}
	if i := strings.LastIndexByte(name, '-'); i > 0 && strings.ContainsAny(name[i:], "0123456789") {
		name = name[:i]
	}
	return name
}

// luaFile keeps all of FiveM's `@shop/server/main.lua`, which names the resource and is the same on every host.
func luaFile(path string) string {
	if path[0] != '@' || len(path) > maxKept {
		path = path[strings.LastIndexAny(path, `/\`)+1:]
	}
	return path[max(0, len(path)-maxKept):]
}

// hasLineNumber reports whether a location ends as `room.js:41` does.
func hasLineNumber(location string) bool {
	rest := strings.TrimRight(location, "0123456789")
	return len(rest) < len(location) && strings.HasSuffix(rest, ":")
}
