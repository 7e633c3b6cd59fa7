package protocol

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// Of a longer chain, the outermost exception and the deepest causes are kept. Of a longer stack, the innermost frames are.
const (
	maxExceptions = 10
	maxFrames     = 250
)

type exception struct {
	class, value, mechanism string
	// frames begins with the innermost.
	frames []frame
}

type frame struct {
	fingerprint.Frame
	line string
}

// An image is a native program or library, as it lay in memory.
type image struct {
	name        string
	start, size uint64
}

// readExceptions returns an event's chain from the outermost, which the protocol lists last.
func readExceptions(event *fastjson.Value) (chain []exception) {
	listed := values(event.Get("exception"))
	if lone := event.Get("exception"); lone.Exists("type") || lone.Exists("value") {
		listed = []*fastjson.Value{lone}
	}
	if len(listed) > maxExceptions {
		listed = slices.Concat(listed[:maxExceptions-1], listed[len(listed)-1:])
	}
	images := readImages(event)
	for _, v := range slices.Backward(listed) {
		chain = append(chain, exception{
			class: text(v, "type"), value: text(v, "value"), mechanism: text(v, "mechanism", "type"),
			frames: readFrames(v.Get("stacktrace"), images),
		})
	}
	if slices.ContainsFunc(chain, func(x exception) bool { return len(x.frames) > 0 }) {
		return chain
	}
	// A message's stack is its thread's. So is an exception's in Godot and on Apple's systems.
	frames := readFrames(cmp.Or(event.Get("stacktrace"), failedThread(event).Get("stacktrace")), images)
	switch {
	case len(chain) > 0:
		chain[0].frames = frames
	case len(frames) > 0:
		chain = []exception{{frames: frames}}
	}
	return chain
}

func failedThread(event *fastjson.Value) *fastjson.Value {
	threads := values(event.Get("threads"))
	for _, mark := range [...]string{"crashed", "current"} {
		if i := slices.IndexFunc(threads, func(thread *fastjson.Value) bool { return thread.GetBool(mark) }); i >= 0 {
			return threads[i]
		}
	}
	if len(threads) == 1 {
		return threads[0]
	}
	return nil
}

func readImages(event *fastjson.Value) (images []image) {
	for _, v := range event.GetArray("debug_meta", "images") {
		images = append(images, image{text(v, "code_file"), address(v, "image_addr"), address(v, "image_size")})
	}
	return images
}

func address(v *fastjson.Value, key string) uint64 {
	n, _ := strconv.ParseUint(text(v, key), 0, 64) // Other text gives 0.
	return n
}

func readFrames(stacktrace *fastjson.Value, images []image) []frame {
	listed := stacktrace.GetArray("frames")
	listed = listed[max(0, len(listed)-maxFrames):]
	frames := make([]frame, 0, len(listed))
	for _, v := range slices.Backward(listed) {
		f := frame{
			Frame: fingerprint.Frame{Function: text(v, "function"), File: text(v, "filename"), Module: text(v, "module"), InApp: v.GetBool("in_app")},
			line:  text(v, "lineno"),
		}
		if f.File == "" {
			f.File = text(v, "abs_path")
		}
		if f.File == "" && f.Module == "" {
			native := frameAt(address(v, "instruction_addr"), images)
			f.Function, f.Module = cmp.Or(f.Function, native.Function), cmp.Or(native.Module, fileName(text(v, "package")))
		}
		if f.Function != "" || f.File != "" || f.Module != "" {
			frames = append(frames, f)
		}
	}
	return frames
}

// frameAt names an instruction by its offset in its image, which is the same in each run of one build.
func frameAt(instruction uint64, images []image) frame {
	for _, in := range images {
		if instruction >= in.start && instruction-in.start < in.size {
			return offsetFrame(in.name, instruction-in.start)
		}
	}
	return frame{}
}

func offsetFrame(module string, offset uint64) frame {
	return frame{Frame: fingerprint.Frame{Function: fmt.Sprintf("+%#x", offset), Module: fileName(module)}}
}

// fileName leaves out the directory, which often has a player's name in it.
func fileName(path string) string {
	return redact.Cut(path[strings.LastIndexAny(path, `/\`)+1:], redact.MaxLabel)
}

// printStack writes a chain as Java would. Where some frames are the application's, the others are marked.
func printStack(chain []exception) string {
	var out strings.Builder
	for i, x := range chain {
		if i > 0 {
			out.WriteString("Caused by: ")
		}
		if heading := x.heading(); heading != "" {
			out.WriteString(heading + "\n")
		}
		marked := slices.ContainsFunc(x.frames, func(f frame) bool { return f.InApp })
		for _, f := range x.frames {
			f.print(&out)
			if marked && !f.InApp {
				out.WriteString(" [library]")
			}
			out.WriteByte('\n')
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func (x exception) heading() string {
	if x.class != "" && x.value != "" {
		return x.class + ": " + x.value
	}
	return x.class + x.value
}

func (f frame) print(out *strings.Builder) {
	out.WriteString("    at ")
	out.WriteString(cmp.Or(f.Function, "?"))
	out.WriteString(" (")
	out.WriteString(cmp.Or(f.File, f.Module, "?"))
	if f.line != "" {
		out.WriteByte(':')
		out.WriteString(f.line)
	}
	out.WriteByte(')')
}
