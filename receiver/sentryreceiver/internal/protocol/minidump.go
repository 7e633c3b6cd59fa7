package protocol

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unicode/utf16"
)

// The streams of a minidump that say where it crashed.
const (
	modulesStream   = 4
	exceptionStream = 6
	systemStream    = 7
)

// instructionOffsets has, by processor, where a thread's context keeps the instruction pointer.
var instructionOffsets = map[uint64]struct{ at, size uint64 }{
	0: {0xb8, 4}, 9: {0xf8, 8}, 5: {0x40, 4}, 12: {0x108, 8}, 0x8003: {0x108, 8}, // x86, x64, ARM, and ARM64 twice
}

var (
	windowsFaults = map[uint64]string{
		0xc0000005: "EXCEPTION_ACCESS_VIOLATION", 0xc000001d: "EXCEPTION_ILLEGAL_INSTRUCTION", 0xc0000094: "EXCEPTION_INT_DIVIDE_BY_ZERO",
		0xc00000fd: "EXCEPTION_STACK_OVERFLOW", 0xc0000374: "STATUS_HEAP_CORRUPTION", 0xc0000409: "STATUS_STACK_BUFFER_OVERRUN",
		0x80000003: "EXCEPTION_BREAKPOINT", 0x40000015: "STATUS_FATAL_APP_EXIT", 0xe06d7363: "unhandled C++ exception",
	}
	linuxFaults = map[uint64]string{4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV", 31: "SIGSYS"}
	appleFaults = map[uint64]string{1: "EXC_BAD_ACCESS", 2: "EXC_BAD_INSTRUCTION", 3: "EXC_ARITHMETIC", 5: "EXC_SOFTWARE", 6: "EXC_BREAKPOINT", 10: "EXC_CRASH"}

	faultsByPlatform = map[uint64]map[uint64]string{2: windowsFaults, 0x8101: appleFaults, 0x8102: appleFaults, 0x8201: linuxFaults, 0x8203: linuxFaults}
)

// A minidump is the start of one. What lies beyond its end reads as zero.
type minidump []byte

// nativeCrash is the class of a crash of which at most one instruction is known.
const nativeCrash = "NativeCrash"

func unknownCrash() *exception { return &exception{class: nativeCrash, value: "the process crashed"} }

// crash returns the fault and the instruction that met it. To unwind the stack would take the build's symbols.
func (d minidump) crash() *exception {
	x, fault, system := unknownCrash(), d.stream(exceptionStream), d.stream(systemStream)
	if fault == 0 || system == 0 {
		return x
	}
	code := d.uint(fault+8, 4)
	x.value = fmt.Sprintf("the process crashed with code %#x", code)
	if name := faultsByPlatform[d.uint(system+20, 4)][code]; name != "" {
		x.value = "the process crashed with " + name
	}
	register, context := instructionOffsets[d.uint(system, 2)], d.uint(fault+164, 4)
	if f := frameAt(d.uint(context+register.at, register.size), d.images()); f.Module != "" {
		f.InApp = true // It is all that there is to group by, even in the C library.
		x.value, x.frames = x.value+" in "+f.Module+f.Function, []frame{f}
	}
	return x
}

// stream returns where a stream begins, or 0.
func (d minidump) stream(streamType uint64) uint64 {
	const entrySize, maxStreams = 12, 256
	if !bytes.HasPrefix(d, []byte("MDMP")) {
		return 0
	}
	for i := range min(d.uint(8, 4), maxStreams) {
		entry := d.uint(12, 4) + i*entrySize
		if start := d.uint(entry+8, 4); d.uint(entry, 4) == streamType && start < uint64(len(d)) {
			return start
		}
	}
	return 0
}

func (d minidump) images() (images []image) {
	const entrySize, maxModules = 108, 2000
	list := d.stream(modulesStream)
	if list == 0 {
		return nil
	}
	for i := range min(d.uint(list, 4), maxModules) {
		entry := list + 4 + i*entrySize
		images = append(images, image{d.nameAt(d.uint(entry+20, 4)), d.uint(entry, 8), d.uint(entry+8, 4)})
	}
	return images
}

// nameAt reads the end of a path, which is a length in bytes and then UTF-16.
func (d minidump) nameAt(at uint64) string {
	const maxBytes = 256
	length := d.uint(at, 4)
	var name []uint16
	for i := length - min(length, maxBytes); i < length; i += 2 {
		name = append(name, uint16(d.uint(at+4+i, 2)))
	}
	return string(utf16.Decode(name))
}

func (d minidump) uint(at, size uint64) uint64 {
	var number [8]byte
	if at+size <= uint64(len(d)) {
		copy(number[:], d[at:at+size])
	}
	return binary.LittleEndian.Uint64(number[:])
}
