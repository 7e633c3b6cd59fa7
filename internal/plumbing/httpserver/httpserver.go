// Package httpserver starts a component's HTTP server, and stops it without cutting requests short.
package httpserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/confignet"
)

// Server is a server that is listening.
type Server struct {
	// Address has the port that was chosen, if the endpoint left that open.
	Address net.Addr

	server  *http.Server
	serving sync.WaitGroup
}

// Start listens on the configured endpoint. It calls failed if serving ends before [Server.Shutdown].
func Start(ctx context.Context, config *confighttp.ServerConfig, server *http.Server, failed func(error)) (*Server, error) {
	listener, err := config.ToListener(ctx)
	if err != nil {
		return nil, fmt.Errorf("listen (is another collector using this endpoint?): %w", err)
	}
	s := &Server{Address: listener.Addr(), server: server}
	s.serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			failed(err)
		}
	})
	return s, nil
}

// Shutdown lets the requests under way finish for up to drainTimeout, and then closes their
// connections. It may be called twice, or on nil.
func (s *Server) Shutdown(ctx context.Context, drainTimeout time.Duration) (err error) {
	if s == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		err = s.server.Close()
	}
	s.serving.Wait()
	return err
}

// IsLocal reports whether a server at that address can be reached only from this machine.
func IsLocal(address confignet.AddrConfig) bool {
	host, _, _ := net.SplitHostPort(address.Endpoint) // A malformed endpoint has no host.
	return address.Transport == confignet.TransportTypeUnix || IsLoopback(host)
}

// IsLoopback reports whether a host, given without a port, can be reached only from this machine.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
