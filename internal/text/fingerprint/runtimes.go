package fingerprint

import (
	"strings"

	"github.com/jobwatch/jobwatch/internal/text/anyof"
)

// parseFrame recognises a frame of any runtime. The text after the row is given because Go's frames take two lines.
// Shapes without a marker are not looked for in the first row, which is usually the message.
func parseFrame(row, after string, first bool) (frame, bool) {
	if call, ok := strings.CutPrefix(row, "at "); ok {
		return atFrame(strings.TrimSuffix(call, " {"))
	}
	if rest, ok := strings.CutPrefix(row, `File "`); ok {
		return pythonFrame(rest)
	}
	if f, ok := goFrame(row, after); ok {
		return f, true
	}
	if f, ok := luaFrame(row); ok {
		return f, true
	}
	if f, ok := unrealFrame(row); ok {
		return f, true
	}
	if first && !strings.Contains(row, ") (at ") {
		return frame{}, false
	}
	return unityFrame(row)
}

func libraryIf(borrowed bool) origin {
	if borrowed {
		return library
	}
	return application
}

// atFrame reads what follows "at" in Node.js, Java and C#.
func atFrame(call string) (frame, bool) {
	if strings.HasPrefix(call, "(wrapper ") {
		return frame{origin: plumbing}, true
	}
	call = strings.TrimPrefix(strings.TrimPrefix(call, "async "), "new ")
	name, rest, called := strings.Cut(call, "(")
	if !called {
		return nodeFrame("", call), hasLineNumber(call) && strings.ContainsAny(call, `./\`) || call == "<anonymous>"
	}
	spaced := strings.HasSuffix(name, " ")
	name, _, _ = strings.Cut(strings.TrimSuffix(name, " "), " [as ")
	inside, _, _ := strings.Cut(rest, ")")
	location := strings.TrimSuffix(rest, ")")
	switch {
	case spaced && hasLineNumber(location) && !strings.Contains(rest, "] in "):
		return nodeFrame(name, location), true
	case spaced && (inside == "<anonymous>" || inside == "native" || strings.HasPrefix(inside, "index ")):
		return frame{origin: plumbing}, true
	case strings.Contains(name, " ") || !strings.Contains(name, "."):
		return frame{}, false
	case hasLineNumber(inside) || strings.HasSuffix(inside, ".java") || inside == "Native Method" || inside == "Unknown Source":
		return javaFrame(name), true
	}
	return dotnetFrame(name), true
}

func nodeFrame(name, location string) frame {
	if anyof.HasPrefix(location, "node:", "internal/", "eval at ", "<anonymous>") {
		return frame{origin: plumbing}
	}
	// The part before the last dot is left out, since it depends on how the function was called.
	name = strings.TrimPrefix(name[strings.LastIndexByte(name, '.')+1:], "<anonymous>")
	return frame{function: name, file: baseName(location), origin: libraryIf(strings.Contains(location, "node_modules"))}
}

func javaFrame(name string) frame {
	if anyof.Contains(name, "$$", ".reflect.", ".Generated", "$Proxy") {
		return frame{origin: plumbing}
	}
	name = name[strings.LastIndexByte(name, '/')+1:] // the loader and the module
	return frame{function: name, origin: libraryIf(anyof.HasPrefix(name,
		"java.", "javax.", "jakarta.", "jdk.", "sun.", "com.sun.", "kotlin.", "kotlinx.", "scala.", "android.", "akka.",
		"org.apache.", "org.springframework.", "org.hibernate.", "org.eclipse.", "org.postgresql.", "org.slf4j.",
		"com.google.", "com.fasterxml.", "com.mysql.", "com.zaxxer.", "io.netty.", "io.grpc.", "reactor.", "redis.clients.",
		"net.minecraft.", "com.mojang.", "org.bukkit.", "org.spigotmc.", "io.papermc.", "com.destroystokyo.", "co.aikar."))}
}

func dotnetFrame(name string) frame {
	return frame{function: name, origin: libraryIf(anyof.HasPrefix(name,
		"System.", "Microsoft.", "Mono.", "Unity.", "UnityEngine.", "UnityEditor.", "Newtonsoft.", "Npgsql.", "Cysharp."))}
}

// unityFrame reads `Cls.M () (at Assets/Cls.cs:12)` and `UnityEngine.Debug:Log(Object)`.
func unityFrame(row string) (frame, bool) {
	name, rest, _ := strings.Cut(row, "(")
	name = strings.TrimSuffix(name, " ")
	return dotnetFrame(name), strings.HasSuffix(rest, ")") && !strings.ContainsAny(name, " =") &&
		is(at(name, 0), upper) && !strings.HasSuffix(name, ":") &&
		(strings.Contains(name, ":") || strings.Contains(name, ".") && (strings.Contains(rest, "(at ") || rest == ")"))
}

// pythonFrame reads what follows `File "`.
func pythonFrame(rest string) (frame, bool) {
	path, rest, ok := strings.Cut(rest, `", line `)
	_, name, _ := strings.Cut(rest, ", in ")
	borrowed := anyof.Contains(path, "site-packages", "dist-packages", "/lib/python", `\Lib\`, "<frozen ")
	return frame{function: name, file: baseName(path), origin: libraryIf(borrowed), innermostLast: true}, ok
}

// goFrame reads a call whose next line is its place, as a panic, debug.Stack and zap print them.
func goFrame(row, after string) (frame, bool) {
	if at(after, 0) != '\t' && at(after, 0) != ' ' {
		return frame{}, false
	}
	place, _, _ := strings.Cut(after, "\n")
	path, _, ok := strings.Cut(strings.TrimSpace(place), ".go:")
	if !ok || strings.Contains(path, ": ") {
		return frame{}, false
	}
	name := row
	if i := strings.LastIndexByte(row, '('); i > 0 && strings.HasSuffix(row, ")") {
		name = row[:i]
	}
	switch {
	case name == "panic" || name == "runtime.gopanic":
		return frame{origin: panicking}, true
	case anyof.HasPrefix(name, "created by ", "runtime.", "runtime/", "internal/"):
		return frame{origin: plumbing}, true
	}
	root := name[:skip(name, 0, alnum)]
	borrowed := anyof.Contains(path, "@v", "/vendor/") || isGoRoot(root) && (strings.Contains(path, "/src/"+root+"/") || strings.HasPrefix(path, root+"/"))
	return frame{function: name[strings.LastIndexByte(name, '/')+1:], origin: libraryIf(borrowed)}, !strings.Contains(name, " ")
}

func isGoRoot(name string) bool {
	switch name {
	case "bufio", "bytes", "compress", "container", "context", "crypto", "database", "encoding", "errors", "fmt", "html",
		"io", "iter", "log", "maps", "math", "net", "os", "reflect", "regexp", "slices", "sort", "strconv", "strings",
		"sync", "syscall", "testing", "text", "time":
		return true
	}
	return false
}

// luaFrame reads `main.lua:32: in function 'f'` and FiveM's `> handler (@shop/main.lua:80)`.
func luaFrame(row string) (frame, bool) {
	if call, ok := strings.CutPrefix(row, "> "); ok {
		name, place, _ := strings.Cut(call, " (")
		path, _, ok := strings.Cut(trimColours(place), ":")
		path = trimColours(path)
		if !ok || path == "" {
			return frame{}, false
		}
		return frame{function: trimColours(name), file: luaFile(path), origin: libraryIf(path == "citizen")}, true
	}
	place, what, ok := strings.Cut(row, ": in ")
	if !ok || place == "[C]" {
		return frame{origin: plumbing}, ok
	}
	if !hasLineNumber(place) || !anyof.HasPrefix(what, "function", "main chunk", "local", "upvalue", "method", "field", "global", "metamethod") {
		return frame{}, false
	}
	_, name, _ := strings.Cut(what, "'")
	path := place[:strings.LastIndexByte(place, ':')]
	if path == "" {
		return frame{}, false
	}
	return frame{function: strings.TrimSuffix(name, "'"), file: luaFile(path), origin: libraryIf(anyof.Contains(path, "/share/lua/", "citizen:"))}, true
}

// unrealFrame reads `[Callstack] 0x00007ff6 Game.exe!ARoom::Tick() [D:\Room.cpp:12]`; tag and address are optional.
func unrealFrame(row string) (frame, bool) {
	row, marked := strings.CutPrefix(row, "[Callstack] ")
	if end := skip(row, 2, alnum); strings.HasPrefix(row, "0x") && end >= 10 {
		row, marked = row[skipSpaces(row, end):], true
	}
	module, call, ok := strings.Cut(row, "!")
	name, place, called := strings.Cut(call, "(")
	if !ok || strings.Contains(module, " ") || !marked && (!called || !is(at(name, 0), letter|dash)) {
		return frame{origin: plumbing}, marked
	}
	if !called {
		name, _, _ = strings.Cut(name, " ")
	}
	if anyof.HasPrefix(name, "UnknownFunction", "FDebug::", "FOutputDevice", "FError::", "FMsg::", "DispatchCheckVerify", "CheckVerify",
		"ReportAssert", "ReportCrash", "ReportEnsure") ||
		anyof.Contains(name, "ErrorOutputDevice", "PlatformMisc::", "PlatformStackWalk", "CrashContext", "CrashHandler", "<lambda_") ||
		isSystemModule(module) {
		return frame{origin: plumbing}, true
	}
	return frame{function: name, origin: libraryIf(anyof.Contains(place, `Engine\Source`, "Engine/Source", "/Runtime/", `\Runtime\`))}, true
}

func isSystemModule(name string) bool {
	return anyof.HasPrefix(name, "KERNEL", "kernel32", "ntdll", "VCRUNTIME", "ucrtbase", "libc.", "libc-", "libpthread")
}

// assertionFrame gives the file of a failed Unreal assertion, which is all that a build without symbols prints.
func assertionFrame(row string) (frame, bool) {
	_, rest, ok := strings.Cut(row, "[File:")
	path, _, _ := strings.Cut(rest, "]")
	return frame{file: baseName(path), origin: library}, ok
}
