package dagfolder

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// mergeWindow gathers the several events of one save.
	mergeWindow = 15 * time.Millisecond
	// fallbackTick serves file systems that send no events, such as NFS.
	fallbackTick = 10 * time.Second
)

// Watch fires whenever dir or an import path may have changed, and at least every 10 seconds. Fires merge while the
// reader is busy. The folder need not exist yet, and changes in the exclude folders are passed over. The channel
// is closed when ctx ends.
func Watch(ctx context.Context, dir string, reach Reach, logger *slog.Logger, exclude ...string) <-chan struct{} {
	return watch(ctx, dir, reach, logger, exclude, fallbackTick)
}

func watch(ctx context.Context, dir string, reach Reach, logger *slog.Logger, exclude []string, tick time.Duration) <-chan struct{} {
	w := &watcher{dir: dir, reach: reach, exclude: exclude, logger: logger, watched: map[string]fileID{}}
	var err error
	w.notifier, err = fsnotify.NewWatcher()
	if err != nil {
		w.warnOnce(err)
	}
	w.refresh()
	fires := make(chan struct{}, 1)
	go w.run(ctx, tick, fires)
	return fires
}

type watcher struct {
	dir     string
	reach   Reach
	exclude []string
	logger  *slog.Logger
	// notifier is nil if the system has none to spare.
	notifier *fsnotify.Watcher
	targets  watchTargets
	watched  map[string]fileID
	warned   bool
}

func (w *watcher) run(ctx context.Context, tick time.Duration, fires chan<- struct{}) {
	defer close(fires)
	var events <-chan fsnotify.Event
	var lost <-chan error
	if w.notifier != nil {
		defer func() { _ = w.notifier.Close() }()
		events, lost = w.notifier.Events, w.notifier.Errors
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var due <-chan time.Time
	reshaped := false
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-events:
			name := filepath.Clean(event.Name)
			if !w.targets.concern(name) {
				continue
			}
			if event.Has(fsnotify.Remove) || event.Has(fsnotify.Rename) {
				wasWatched := w.forget(name)
				reshaped = reshaped || wasWatched
			}
			reshaped = reshaped || w.targets.waypoints[name] || isFolderOrLink(name)
		case <-lost:
			reshaped = true
		case <-ticker.C:
			reshaped = true
		case <-due:
			if reshaped {
				w.refresh()
			}
			due, reshaped = nil, false
			select {
			case fires <- struct{}{}:
			default:
			}
			continue
		}
		if due == nil {
			due = time.After(mergeWindow)
		}
	}
}

// refresh makes the watches fit the folder. It looks again after adding any, for a folder that was made
// between the look and the watch.
func (w *watcher) refresh() {
	if w.notifier == nil {
		return
	}
	const maxLooks = 8
	for range maxLooks {
		w.targets = findWatchTargets(w.dir, w.exclude, w.reach)
		added := w.fitWatches()
		if !added {
			return
		}
	}
}

// fitWatches drops and adds watches to match the targets, and says whether it added any.
func (w *watcher) fitWatches() (added bool) {
	for folder, id := range w.watched {
		if w.targets.folders[folder] != id {
			w.forget(folder)
		}
	}
	for folder, id := range w.targets.folders {
		if _, ok := w.watched[folder]; ok {
			continue
		}
		err := w.notifier.Add(folder)
		if err == nil {
			w.watched[folder] = id
			added = true
		} else if !isGone(err) && w.targets.contents[folder] {
			w.warnOnce(err)
		}
	}
	return added
}

// forget drops a folder's watch, and says whether it had one. A new folder may get the same path and inode.
func (w *watcher) forget(folder string) bool {
	_, ok := w.watched[folder]
	if ok {
		_ = w.notifier.Remove(folder) // The system has already dropped a deleted folder's watch.
		delete(w.watched, folder)
	}
	return ok
}

func (w *watcher) warnOnce(err error) {
	if !w.warned {
		w.logger.Warn("cannot watch all of the DAG folder, so changes may be noticed late",
			"folder", w.dir, "delay", fallbackTick, "error", err)
	}
	w.warned = true
}

func isFolderOrLink(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.Mode()&(os.ModeDir|os.ModeSymlink) != 0
}
