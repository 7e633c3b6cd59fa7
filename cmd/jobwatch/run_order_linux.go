package main

import (
	"cmp"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// arrivals is a queue of the streams that have been written to. epoll keeps their order, and a
// goroutine for each would not.
type arrivals struct {
	poll     int
	streamOf map[int]*stream
	err      error
}

// watchArrivals must be called before anything is written.
func watchArrivals(streams []*stream, ended *os.File) arrivals {
	poll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	a := arrivals{poll, map[int]*stream{descriptor(ended): nil}, err}
	for _, s := range streams {
		a.streamOf[descriptor(s.reader)] = s
	}
	for fd := range a.streamOf {
		// Level-triggered, a pipe would keep its place in the queue after it was read.
		event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: int32(fd)}
		a.err = cmp.Or(a.err, unix.EpollCtl(poll, unix.EPOLL_CTL_ADD, fd, &event))
	}
	return a
}

// copyInOrder returns when ended is closed at its other end, or at the first error. What is left is
// then still in the pipes.
func (a arrivals) copyInOrder() {
	defer unix.Close(a.poll)
	event, chunk := make([]unix.EpollEvent, 1), make([]byte, maxPipe)
	for err := a.err; err == nil || errors.Is(err, unix.EINTR); {
		if _, err = unix.EpollWait(a.poll, event, -1); err != nil {
			continue
		}
		fd := int(event[0].Fd)
		if a.streamOf[fd] == nil {
			return
		}
		n, _ := unix.Read(fd, chunk) // The read before may have emptied it.
		_, err = a.streamOf[fd].lines.Write(chunk[:max(0, n)])
	}
}

// descriptor is [os.File.Fd], except that reads still do not block.
func descriptor(file *os.File) (fd int) {
	raw, _ := file.SyscallConn() // Both fail only for a file that is not open.
	_ = raw.Control(func(d uintptr) { fd = int(d) })
	return fd
}
