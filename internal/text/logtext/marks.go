package logtext

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"
)

const (
	unknown = plog.SeverityNumberUnspecified
	info    = plog.SeverityNumberInfo
	warning = plog.SeverityNumberWarn
	failure = plog.SeverityNumberError
	fatal   = plog.SeverityNumberFatal
)

// A mark is the part that a line plays in a stack trace or a crash report.
type mark uint8

const (
	unmarked mark = iota
	// frame is a frame that only a trace has. call is one that Unity also puts under harmless lines.
	frame
	call
	// sequel goes on with a trace, and cannot begin one.
	sequel
	exception
	// crash begins a runtime's last words, and death is what the runtime adds to them.
	crash
	death
	// killed is what a shell says of a program that a signal has ended.
	killed
	// dump begins a crash report whose lines have no common shape.
	dump
	goroutine
	traceback
	// chain announces another traceback.
	chain
	// nodePlace is where Node.js says that an uncaught error was thrown.
	nodePlace
	// banner heads Unreal's report of a crash or an ensure. A prelude gives the reason a few lines before it.
	banner
	prelude
	// detail is one of the lines with which PostgreSQL follows a message.
	detail
)

// A sign is a text that gives a line a mark, and a level if it states none.
type sign struct {
	text     string
	mark     mark
	severity plog.SeverityNumber
}

// leadingSigns begin a line, after any indent. The first that fits counts.
var leadingSigns = []sign{
	// Go
	{"panic: ", crash, fatal},
	{"fatal error: ", crash, fatal},
	{"SIGSEGV: ", crash, fatal},
	{"SIGABRT: ", crash, fatal},
	{"SIGBUS: ", crash, fatal},
	{"SIGILL: ", crash, fatal},
	{"[signal SIG", sequel, unknown},
	{"created by ", sequel, unknown},
	{"runtime stack:", sequel, unknown},
	{"exit status ", sequel, unknown},
	// Java
	{"Exception in thread ", crash, fatal},
	{"# A fatal error has been detected by the Java", dump, fatal},
	{"# There is insufficient memory for the Java", dump, fatal},
	{"---- Minecraft Crash Report ----", dump, fatal},
	{"Caused by: ", sequel, unknown},
	{"Suppressed: ", sequel, unknown},
	{"... ", sequel, unknown},
	// Python
	{"Traceback (most recent call last):", traceback, failure},
	{"+ Exception Group Traceback", traceback, failure},
	{"The above exception was the direct cause", chain, unknown},
	{"During handling of the above exception", chain, unknown},
	{"Fatal Python error: ", dump, fatal},
	{`File "`, frame, unknown},
	// Node.js
	{"Node.js v", death, unknown},
	{"FATAL ERROR: ", crash, fatal},
	{"Uncaught ", exception, fatal},
	// .NET, Mono and Unity
	{"Unhandled exception", crash, fatal},
	{"Unhandled Exception", crash, fatal},
	{"[ERROR] FATAL UNHANDLED EXCEPTION", death, fatal},
	{"Stack overflow.", crash, fatal},
	{"Process terminated. ", crash, fatal},
	{"Caught fatal signal", dump, fatal},
	{"Native Crash Reporting", dump, fatal},
	{"Crash!!!", dump, fatal},
	{"--- End of ", sequel, unknown},
	{"---> ", sequel, unknown},
	{"Rethrow as ", sequel, unknown},
	{"Stack trace:", sequel, unknown},
	{"(Filename: ", sequel, unknown},
	{"(wrapper ", sequel, unknown},
	{"UnityEngine.Debug:LogError", call, failure},
	{"UnityEngine.Debug:LogException", call, failure},
	{"UnityEngine.Debug:LogAssertion", call, failure},
	{"UnityEngine.Debug:Assert", call, failure},
	{"UnityEngine.Debug:LogWarning", call, warning},
	{"UnityEngine.Debug:Log", call, info},
	// Unreal
	{"=== Critical error: ===", banner, fatal},
	{"=== Handled ensure: ===", banner, failure},
	{"Fatal error!", banner, fatal},
	{"appError called: ", prelude, fatal},
	{"Assertion failed: ", prelude, failure},
	{"Ensure condition failed: ", prelude, failure},
	{"Signal 11 caught.", prelude, fatal},
	{"Crash in runnable thread ", sequel, unknown},
	{"[Callstack] ", frame, unknown},
	// Godot
	{"at: ", call, unknown},
	{"handle_crash: Program crashed", dump, fatal},
	// Source
	{"Engine error: ", crash, fatal},
	// Elixir and Erlang
	{"** (", exception, failure},
	{"=CRASH REPORT====", exception, failure},
	{"Kernel pid terminated ", crash, fatal},
	// Redis
	{"=== REDIS BUG REPORT START", dump, fatal},
	// Lua
	{"lua: ", crash, fatal},
	{"lua5.1: ", crash, fatal},
	{"lua5.2: ", crash, fatal},
	{"lua5.3: ", crash, fatal},
	{"lua5.4: ", crash, fatal},
	{"luajit: ", crash, fatal},
	{"stack traceback:", frame, unknown},
	// PHP
	{"PHP Fatal error: ", crash, fatal},
	{"PHP Parse error: ", crash, fatal},
	// Rust and C++
	{"stack backtrace:", sequel, unknown},
	{"note: run with `RUST_BACKTRACE", sequel, unknown},
	{"note: Some details are omitted", sequel, unknown},
	{"fatal runtime error: ", death, fatal},
	{"memory allocation of ", crash, fatal},
	{"terminate called ", crash, fatal},
	{"libc++abi: terminating", crash, fatal},
	{"what(): ", sequel, unknown},
	// glibc
	{"*** stack smashing detected", crash, fatal},
	{"*** buffer overflow detected", crash, fatal},
	{"double free or corruption", crash, fatal},
	{"corrupted double-linked list", crash, fatal},
	{"corrupted size vs. prev_size", crash, fatal},
	{"free(): ", crash, fatal},
	{"malloc(): ", crash, fatal},
	{"realloc(): ", crash, fatal},
	{"munmap_chunk(): ", crash, fatal},
	{"malloc_consolidate(): ", crash, fatal},
	{"Fatal glibc error: ", crash, fatal},
	{"Segmentation fault", killed, fatal},
}

// innerSigns stand anywhere in a line that has no level.
var innerSigns = []sign{
	{"' panicked at ", crash, fatal},
	{") panicked at ", crash, fatal},
	{" has overflowed its stack", crash, fatal},
	{": Assertion `", crash, fatal},
	{": error while loading shared libraries: ", crash, fatal},
	{": symbol lookup error: ", crash, fatal},
	{"[SM] Exception reported: ", exception, failure},
	{"(core dumped)", killed, fatal},
	{" Segmentation fault", killed, fatal},
	{": segfault at ", crash, fatal},
	{"memory: Killed process ", crash, fatal},
	{"exited, code=dumped", crash, fatal},
	{": command not found", exception, failure},
	{": No such file or directory", exception, failure},
	{": Permission denied", exception, failure},
}

// signsByStart has the leading signs under their first two bytes, folded to ten bits.
var signsByStart = func() (index [1 << 10][]sign) {
	for _, s := range leadingSigns {
		index[startKey(s.text)] = append(index[startKey(s.text)], s)
	}
	return index
}()

func startKey(text string) int { return int(at(text, 0)&31)<<5 | int(at(text, 1)&31) }

// leadingMark takes a text without its indent.
func leadingMark(text string) (mark, plog.SeverityNumber) {
	for _, s := range signsByStart[startKey(text)] {
		if strings.HasPrefix(text, s.text) {
			return s.mark, s.severity
		}
	}
	if at(text, 2) == ' ' && isAtFrame(text) || at(text, 1) == 'x' && isAddressFrame(text) {
		return frame, unknown
	}
	return unmarked, unknown
}

// shapeMark knows the lines that begin with a name of the program's own.
func shapeMark(text string) (mark, plog.SeverityNumber) {
	last := at(text, len(text)-1)
	switch {
	case isException(text), isException(afterScriptTag(text)):
		return exception, failure
	case isSignalReport(text):
		return killed, fatal
	case last == ':' && strings.HasPrefix(text, "goroutine ") && strings.HasSuffix(text, "]:"):
		return goroutine, failure
	case last == ')' && (isUnityFrame(text) || isFiveMFrame(text)), text == "}":
		return call, unknown
	case is(last, digit) && isGarrysModFrame(text):
		return frame, unknown
	case is(last, word) && isGoPlace(text):
		return frame, unknown
	case is(last, digit) && isNodePlace(text):
		return nodePlace, unknown
	}
	return unmarked, unknown
}

func innerMark(text string) (mark, plog.SeverityNumber) {
	for _, s := range innerSigns {
		if strings.Contains(text, s.text) {
			return s.mark, s.severity
		}
	}
	return unmarked, unknown
}

// isAtFrame tells the frames of Java, C# and Node.js from "at least two players".
func isAtFrame(text string) bool {
	rest, ok := strings.CutPrefix(text, "at ")
	if !ok || is(at(rest, 0), digit) {
		return false
	}
	name, _, called := strings.Cut(rest, "(")
	name = strings.TrimSuffix(name, " ")
	return called && strings.Contains(name, ".") && !strings.Contains(name, " ") ||
		strings.ContainsAny(rest, `./\`) && endsInLineNumber(strings.TrimRight(rest, ") {"))
}

func endsInLineNumber(text string) bool {
	rest := strings.TrimRight(text, "0123456789")
	return len(rest) < len(text) && strings.HasSuffix(rest, ":")
}

// isAddressFrame recognises Unreal's `0x00007ff6a1b2c3d4 Game.exe!ARoom::Join()`.
func isAddressFrame(text string) bool {
	return strings.HasPrefix(text, "0x") && skip(text, 0, word) >= 10 && strings.Contains(text, "!")
}

// typeName returns the qualified name that begins a line, if a colon, a code or nothing follows it.
func typeName(text string) string {
	end := skip(text, 0, word|joiner)
	if c := at(text, end); end == len(text) || c == ':' && at(text, end+1) != ':' || c == ' ' && (at(text, end+1) == '[' || at(text, end+1) == '(') {
		return text[:end]
	}
	return ""
}

func isException(text string) bool {
	name := typeName(text)
	return (strings.HasSuffix(name, "Error") || strings.HasSuffix(name, "Exception")) &&
		is(name[strings.LastIndexAny(name, ".$")+1], upper) && !strings.HasPrefix(text[len(name):], " ()")
}

// isUnityFrame recognises `Room.Join () (at Assets/Room.cs:41)` and `Room:Join(Player)`.
func isUnityFrame(text string) bool {
	name, rest, called := strings.Cut(text, "(")
	name = strings.TrimSuffix(name, " ")
	return called && is(at(name, 0), upper) && !strings.Contains(name, " ") && !strings.HasSuffix(name, ":") &&
		(strings.Count(name, ":") == 1 || strings.Contains(name, ".") && (strings.Contains(rest, "(at ") || rest == ")"))
}

// isFiveMFrame recognises `> handler (@shop/main.lua:80)`, after any tag and colour.
func isFiveMFrame(text string) bool {
	lead, rest, found := strings.Cut(text, "> ")
	return found && strings.Contains(rest, "@") && (len(lead) <= len("^3") || strings.Contains(lead, "script:"))
}

// afterScriptTag returns what follows FiveM's `[ script:shop] `, or nothing.
func afterScriptTag(text string) string {
	if at(text, 0) != '[' || !strings.HasPrefix(trimLeft(text[1:]), "script:") {
		return ""
	}
	_, rest, _ := strings.Cut(text, "] ")
	return rest
}

// isGarrysModFrame recognises `1. buy - addons/shop/init.lua:12`.
func isGarrysModFrame(text string) bool {
	return strings.HasPrefix(text, "1. ") && strings.Contains(text, " - ") && strings.Contains(text, ".lua:")
}

// fatalSignals are a shell's names for the signals of a crash, and for that of the out-of-memory killer.
var fatalSignals = [...]string{"Aborted", "Killed", "Bus error", "Illegal instruction", "Floating point exception", "Trace/breakpoint trap"}

// isSignalReport recognises dash's bare `Aborted`, and bash's `start.sh: line 3:  77 Aborted    ./arena`.
func isSignalReport(text string) bool {
	if _, rest, found := strings.Cut(text, ": line "); found {
		process := skipOne(rest, skip(rest, 0, digit), ':')
		report := rest[skip(rest, process, space|digit):]
		return slices.ContainsFunc(fatalSignals[:], func(name string) bool { return strings.HasPrefix(report, name) })
	}
	return slices.Contains(fatalSignals[:], text)
}

// isGoPlace recognises `/src/room.go:41 +0x1d`.
func isGoPlace(text string) bool {
	place, rest, _ := strings.Cut(text, " ")
	return (rest == "" || strings.HasPrefix(rest, "+0x")) && strings.Contains(place, ".go:") && endsInLineNumber(place)
}

// isSyntaxErrorPlace recognises Python's `  File "room.py", line 1`, which needs no heading above it.
func isSyntaxErrorPlace(text string) bool {
	return strings.HasPrefix(text, `  File "`) && strings.HasSuffix(strings.TrimRight(text, "0123456789"), `", line `)
}

func isNodePlace(text string) bool {
	rooted := text[0] == '/' || at(text, 2) == '\\' || strings.HasPrefix(text, "file://") || strings.HasPrefix(text, "node:") || strings.HasPrefix(text, "[eval]") || strings.HasPrefix(text, "<anonymous_script>")
	return rooted && endsInLineNumber(text)
}
