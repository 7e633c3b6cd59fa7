//go:build !linux

package main

import "os"

// arrivals leaves all in the pipes: only Linux says which of two was written to first.
type arrivals struct{}

func watchArrivals([]*stream, *os.File) arrivals { return arrivals{} }

func (arrivals) copyInOrder() {}
