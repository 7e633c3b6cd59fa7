package sample

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

var takenAddresses sync.Map

// FreeAddress returns a loopback address for another process to listen on. Its port is below those
// that the kernel gives out, so it stays free while that process restarts.
func FreeAddress() (string, error) {
	const firstPort, ports, tries = 10_000, 22_000, 100
	for range tries {
		address := "127.0.0.1:" + strconv.Itoa(firstPort+rand.IntN(ports))
		if _, taken := takenAddresses.LoadOrStore(address, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", errors.New("found no free port")
}
