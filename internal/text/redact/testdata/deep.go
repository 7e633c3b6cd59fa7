// Panics after much output, among many goroutines.
package main

import (
	"fmt"
	"os"
	"runtime/debug"
)

func main() {
	debug.SetTraceback("all")
	for i := range 3000 {
		fmt.Fprintln(os.Stderr, "payout failed for batch", i)
		go func() { select {} }()
	}
	panic("ledger is corrupt")
}
