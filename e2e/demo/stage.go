package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/jobwatch/jobwatch/internal/testutil/sample"
)

// stage holds the servers and the collector, all on loopback ports that were free.
type stage struct {
	api  sample.GameAPI
	hook sample.Webhook

	binary, config, dir     string
	apiServer, hookServer   *httptest.Server
	checkin, console, token string
	collector               *exec.Cmd
	began                   time.Time
}

func newStage(binary, config string) (*stage, error) {
	s := &stage{binary: binary, config: config, token: rand.Text(), began: time.Now()}
	s.apiServer, s.hookServer = httptest.NewServer(&s.api), httptest.NewServer(&s.hook)
	var errs [4]error
	s.checkin, errs[0] = sample.FreeAddress()
	s.console, errs[1] = sample.FreeAddress()
	s.dir, errs[2] = os.MkdirTemp("", "jobwatch-demo")
	errs[3] = s.logLines("INFO listening for players")
	return s, errors.Join(errs[:]...)
}

func (s *stage) close() {
	s.killCollector()
	s.apiServer.Close()
	s.hookServer.Close()
	_ = os.RemoveAll(s.dir) // It is a temporary directory.
}

func (s *stage) startCollector() error {
	log, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	// Without metrics it needs no fixed port, which another collector might hold.
	collector := exec.Command(s.binary, "--config", s.config, "--set", "service.telemetry.metrics.level=none")
	collector.Stderr = log
	collector.Env = append(os.Environ(),
		"GAME_API="+s.apiServer.URL, "ALERT_WEBHOOK="+s.hookServer.URL, "JOBWATCH_DATA="+s.dir, "GAME_LOGS="+s.serverLog(),
		"JOBWATCH_CHECKIN="+s.checkin, "JOBWATCH_CONSOLE="+s.console, "JOBWATCH_PING_KEY="+s.token)
	if err := collector.Start(); err != nil {
		return err
	}
	s.collector = collector
	return nil
}

func (s *stage) killCollector() {
	if s.collector != nil {
		_ = s.collector.Process.Kill() // It may have ended by itself.
		_ = s.collector.Wait()         // It reports the kill.
		s.collector = nil
	}
}

func (s *stage) collectorLog() []byte {
	log, _ := os.ReadFile(filepath.Join(s.dir, "log")) // There is none if it never started.
	return log
}

func (s *stage) serverLog() string { return filepath.Join(s.dir, "server.log") }

// logLines appends to the game server's log, with the time before the first line.
func (s *stage) logLines(text string) error {
	file, err := os.OpenFile(s.serverLog(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, time.Now().Format("2006-01-02 15:04:05.000"), text)
	return errors.Join(err, file.Close())
}

func (s *stage) consoleURL() string { return "http://" + s.console }

// runJob reports a good run each second until ctx ends. A ping fails while the collector is down.
func (s *stage) runJob(ctx context.Context, job string) {
	for ; ctx.Err() == nil; time.Sleep(time.Second) {
		if response, err := http.Get("http://" + s.checkin + "/ping/" + s.token + "/" + job); err == nil {
			_ = response.Body.Close()
		}
	}
}

// say prints one line of the story.
func (s *stage) say(who, format string, args ...any) {
	fmt.Printf("  %5.1fs  %-9s %s\n", time.Since(s.began).Seconds(), who, fmt.Sprintf(format, args...))
}

func waitUntil(ctx context.Context, what string, done func() bool) error {
	for ; !done(); time.Sleep(10 * time.Millisecond) {
		if ctx.Err() != nil {
			return fmt.Errorf("gave up waiting until %s", what)
		}
	}
	return nil
}
