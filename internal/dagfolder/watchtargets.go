package dagfolder

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinkHops is where Linux, too, gives up on a chain of links.
const maxLinkHops = 40

// watchPlan says which folders to watch and which of their events matter. Its paths pass through no link.
type watchPlan struct {
	folders map[string]fileID
	// contents are the folders in which every file matters.
	contents map[string]bool
	// waypoints matter wherever they are: the links on the way to the content, their targets, and the first
	// missing part of a path.
	waypoints map[string]bool
}

func planWatches(dir string, exclude []string, reach Reach) watchPlan {
	plan := watchPlan{map[string]fileID{}, map[string]bool{}, map[string]bool{}}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return plan
	}
	plan.follow(absolute)
	root, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return plan
	}
	// The scan reports errors, and what was listed before one is still worth watching.
	listed, _ := listTree(root, exclude, reach)
	for _, folder := range listed.folders {
		if resolved, err := filepath.EvalSymlinks(filepath.Join(root, folder)); err == nil {
			plan.contents[resolved] = true
			plan.addFolder(resolved)
		}
	}
	for _, link := range slices.Concat(listed.links, listed.sought) {
		plan.follow(filepath.Join(root, link))
	}
	return plan
}

func (p watchPlan) concerns(name string) bool {
	_, isWatched := p.folders[name]
	return isWatched || p.waypoints[name] || p.contents[filepath.Dir(name)] && !isExcludedName(filepath.Base(name))
}

// follow resolves an absolute path part by part, and marks its waypoints.
func (p watchPlan) follow(path string) {
	reached, rest := "/", strings.Split(path, "/")
	for hops := 0; len(rest) > 0 && hops < maxLinkHops; {
		reached = filepath.Join(reached, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(reached)
		if isGone(err) {
			break
		}
		if err == nil {
			p.addWaypoint(reached)
			hops++
			reached = filepath.Dir(reached)
			rest = append(strings.Split(target, "/"), rest...)
			if filepath.IsAbs(target) {
				reached = "/"
			}
		}
	}
	p.addWaypoint(reached)
}

func (p watchPlan) addWaypoint(name string) {
	p.waypoints[name] = true
	p.addFolder(filepath.Dir(name))
}

func (p watchPlan) addFolder(folder string) {
	if st, err := statusOf(folder); err == nil {
		p.folders[folder] = st.id
	}
}
