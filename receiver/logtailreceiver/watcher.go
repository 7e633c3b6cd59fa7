package logtailreceiver

import (
	"errors"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/jobwatch/jobwatch/receiver/logtailreceiver/internal/follow"
)

const (
	// While files are busy, notifications are left to gather in the kernel for this long. Waking for
	// each would cost far more than reading its line.
	busyPause = 100 * time.Millisecond
	// A notification that comes sooner than this after the last had been gathered already.
	gatheredGap = 100 * time.Microsecond
)

// news is what notifications have said since it was last taken.
type news struct {
	written map[string]struct{}
	// renamed means that a name has come or gone, or that notifications were lost.
	renamed bool
}

// watcher turns the system's notifications about directories into news. It only makes reading
// prompt: scans find whatever it misses.
type watcher struct {
	notify  *fsnotify.Watcher
	wake    func()
	running sync.WaitGroup
	// files has each under the name by which notifications know it.
	files map[string]*follow.File
	// err says why some notifications are lacking.
	err error

	mu   sync.Mutex
	news news
}

// start calls wake whenever there is news where there was none.
func (w *watcher) start(wake func()) {
	w.notify, w.err = fsnotify.NewWatcher()
	if w.err == nil {
		w.wake, w.files = wake, map[string]*follow.File{}
		w.running.Go(w.run)
	}
}

func (w *watcher) run() {
	var last fsnotify.Event
	for {
		began := time.Now()
		var event fsnotify.Event
		var open bool
		select {
		case event, open = <-w.notify.Events:
		case _, open = <-w.notify.Errors:
		}
		if !open {
			return
		}
		waited := time.Since(began)
		w.note(event)
		// The kernel folds repeats that it holds, so a repeat also shows that it holds no more.
		caughtUp := waited > gatheredGap || event == last
		if caughtUp && waited < busyPause/4 {
			time.Sleep(busyPause)
		}
		last = event
	}
}

func (w *watcher) note(event fsnotify.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.news.any() {
		w.wake()
	}
	if !event.Has(fsnotify.Write) {
		w.news.renamed = true
		return
	}
	if w.news.written == nil {
		w.news.written = map[string]struct{}{}
	}
	w.news.written[filepath.Clean(event.Name)] = struct{}{}
}

func (n news) any() bool { return n.renamed || len(n.written) > 0 }

func (w *watcher) take() news {
	w.mu.Lock()
	defer w.mu.Unlock()
	taken := w.news
	w.news = news{}
	return taken
}

// follow watches the directories that a scan has found.
func (w *watcher) follow(files *follow.Set) {
	if w.notify == nil {
		return
	}
	clear(w.files)
	for f := range files.Files() {
		if !f.Missing() {
			w.files[f.Location] = f
		}
	}
	wanted := w.directories(files.Patterns)
	for _, directory := range w.notify.WatchList() {
		if !wanted[directory] {
			_ = w.notify.Remove(directory) // It fails only for one that has just gone.
		}
		delete(wanted, directory)
	}
	w.err = nil
	for directory := range wanted {
		switch err := w.notify.Add(directory); {
		case err == nil:
			files.ScanSoon() // for what happened just before the watch began
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission):
			w.err = err
		}
	}
}

// directories resolves links, as the files' locations do, since a directory has one watch under one name.
func (w *watcher) directories(patterns []*follow.Pattern) map[string]bool {
	directories := map[string]bool{}
	for location := range w.files {
		directories[filepath.Dir(location)] = true
	}
	for _, pattern := range patterns {
		for _, directory := range pattern.Directories {
			if directories[directory] {
				continue
			}
			if resolved, err := filepath.EvalSymlinks(directory); err == nil {
				directories[resolved] = true
			}
		}
	}
	return directories
}

// stop is safe without start.
func (w *watcher) stop() {
	if w.notify != nil {
		_ = w.notify.Close()
	}
	w.running.Wait()
}
