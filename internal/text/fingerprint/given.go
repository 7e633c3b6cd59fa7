package fingerprint

import "cmp"

// A Frame is a stack frame that its sender has already taken apart.
type Frame struct {
	Function string
	// Module names the code where there is no File.
	File, Module string
	InApp        bool
}

// AppendFrames appends what counts of one exception's frames, which are listed innermost first. As in a
// trace, that is the application's innermost frames, or for want of any the libraries'.
func AppendFrames(dst []byte, given []Frame) []byte {
	var s section
	for _, f := range given {
		kept := frame{function: f.Function, file: cmp.Or(baseName(f.File), f.Module), origin: libraryIf(!f.InApp)}
		// Every abort begins with the same few frames of the C library.
		if f.InApp || !isSystemModule(f.Module) {
			s.add(kept)
		}
	}
	return s.appendFrames(dst, 0)
}
