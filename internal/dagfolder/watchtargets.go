package dagfolder

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinkHops is where Linux, too, gives up on a chain of links.
const maxLinkHops = 40

// watchTargets says which folders to watch and which of their events matter. Its paths pass through no link.
type watchTargets struct {
	folders map[string]fileID
	// contents are the folders in which every file matters.
	contents map[string]bool
	// waypoints matter wherever they are: the links on the way to the content, their targets, and the first
	// missing part of a path.
	waypoints map[string]bool
}

func findWatchTargets(dir string, exclude []string, reach Reach) watchTargets {
	targets := watchTargets{folders: map[string]fileID{}, contents: map[string]bool{}, waypoints: map[string]bool{}}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return targets
	}
	targets.follow(absolute)
	root, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return targets
	}
	// The scan reports errors, and what was listed before one is still worth watching.
	listed, _ := listTree(root, exclude, reach)
	for _, folder := range listed.folders {
		if resolved, err := filepath.EvalSymlinks(filepath.Join(root, folder)); err == nil {
			targets.contents[resolved] = true
			targets.addFolder(resolved)
		}
	}
	for _, link := range slices.Concat(listed.links, listed.sought) {
		targets.follow(filepath.Join(root, link))
	}
	return targets
}

// concern says whether an event at a path matters.
func (t watchTargets) concern(name string) bool {
	if _, isWatched := t.folders[name]; isWatched || t.waypoints[name] {
		return true
	}
	return t.contents[filepath.Dir(name)] && !isExcludedName(filepath.Base(name))
}

// follow resolves an absolute path part by part, and marks its waypoints.
func (t watchTargets) follow(path string) {
	reached, rest := "/", strings.Split(path, "/")
	for hops := 0; len(rest) > 0 && hops < maxLinkHops; {
		reached = filepath.Join(reached, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(reached)
		if isGone(err) {
			break
		}
		if err == nil {
			t.addWaypoint(reached)
			hops++
			reached = filepath.Dir(reached)
			rest = append(strings.Split(target, "/"), rest...)
			if filepath.IsAbs(target) {
				reached = "/"
			}
		}
	}
	t.addWaypoint(reached)
}

func (t watchTargets) addWaypoint(name string) {
	t.waypoints[name] = true
	t.addFolder(filepath.Dir(name))
}

func (t watchTargets) addFolder(folder string) {
	if st, err := statusOf(folder); err == nil {
		t.folders[folder] = st.id
	}
}
