package load

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
)

// filesPerTransaction keeps a large folder from holding the database for long.
const filesPerTransaction = 100

// publisher stores a Loader's results for one term.
type publisher struct {
	loader *Loader
	term   *termdb.Term

	// deployed is the tree that deployID stands for.
	deployed *tree
	deployID int64
	// stored gives, for each file that has DAGs or problems in the database, its DAGs. owners is its inverse.
	stored map[string][]string
	owners map[string]string
	linked linked
	former formerLoads
	// logged holds the error that each broken file was last logged with, as it is evaluated again and again.
	logged map[string]string
	// refusal is the stored reason why the whole folder is refused.
	refusal string
	// unpublished holds the files whose latest result is not stored, and duplicates those that were refused
	// for a DAG id which may come free, or for a cycle which another file's change may open.
	unpublished, duplicates map[string]bool
}

func newPublisher(loader *Loader, term *termdb.Term) *publisher {
	p := &publisher{loader: loader, term: term, unpublished: map[string]bool{}, duplicates: map[string]bool{}, logged: map[string]string{}}
	for path := range loader.files {
		p.unpublished[path] = true
	}
	return p
}

// publish stores what is new. After a failure it can simply be called again.
func (p *publisher) publish(ctx context.Context) error {
	err := p.readStored(ctx)
	if err == nil && p.deployed != p.loader.tree {
		err = p.deploy(ctx, p.loader.tree)
	}
	for more := true; err == nil && more; {
		more, err = p.publishReady(ctx)
	}
	return err
}

func (p *publisher) readStored(ctx context.Context) error {
	if p.stored != nil {
		return nil
	}
	dags, err := p.loader.Store.DAGs.Live(ctx)
	if err != nil {
		return err
	}
	problems, err := p.loader.Store.Deploys.Problems(ctx)
	if err != nil {
		return err
	}
	versions, err := p.loader.Store.Versions.Live(ctx)
	if err != nil {
		return err
	}
	p.former, err = readFormerLoads(ctx, p.loader.Store, slices.Collect(maps.Values(versions)))
	if err != nil {
		return err
	}
	p.linked = linked{}
	for _, version := range versions {
		if version != nil && version.Linked() {
			p.linked[version.DAG.ID] = version
		}
	}
	p.stored = map[string][]string{}
	p.owners = map[string]string{}
	for _, problem := range problems {
		if problem.File == deploydb.WholeFolder && problem.IsError {
			p.refusal = problem.Message
		} else {
			p.stored[problem.File] = nil
		}
	}
	for _, dag := range dags {
		p.stored[dag.File] = append(p.stored[dag.File], dag.Name)
		p.owners[dag.Name] = dag.File
	}
	return nil
}

// deploy makes a tree live, holding back each DAG whose file is not known to give the same in it.
func (p *publisher) deploy(ctx context.Context, tree *tree) error {
	entries := tree.Manifest
	if p.deployed != nil {
		entries = entries.Since(p.deployed.Manifest)
	}
	if err := p.loader.Store.Deploys.PutFiles(ctx, entries, tree.Read); err != nil {
		return err
	}
	var changing []string
	for path := range p.stored {
		f := p.loader.files[path]
		if f == nil {
			p.unpublished[path] = true
		}
		if f == nil || f.latest == nil || f.latest.Error != nil || p.unpublished[path] || p.duplicates[path] {
			changing = append(changing, path)
		}
	}
	for _, warning := range tree.Warnings {
		p.unpublished[warning.File] = true
	}
	origin := tree.Origin
	id, err := p.term.PutDeploy(ctx, tree.Manifest, deploydb.Deploy{
		CommitHash: origin.Commit, Subject: origin.Subject, Author: origin.Author, FolderSequence: origin.Sequence, IsRollback: p.loader.rollback != nil,
	}, changing)
	if err != nil {
		return err
	}
	if origin.Commit != "" && id != p.deployID {
		p.loader.Logger.Info("deployed", "commit", origin.Commit)
	}
	p.deployed, p.deployID = tree, id
	return nil
}

// publishReady stores one batch of results, and says whether there may be more.
func (p *publisher) publishReady(ctx context.Context) (bool, error) {
	var batch []termdb.FileResult
	claimed := map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(p.unpublished)) {
		result, ready := p.resultOf(path, claimed)
		if !ready {
			continue
		}
		for _, version := range result.Versions {
			claimed[version.DAG.ID] = path
		}
		batch = append(batch, result)
		if len(batch) == filesPerTransaction {
			break
		}
	}
	if len(batch) == 0 {
		return false, nil
	}
	p.linked.refuseCycles(batch, func(file string) *evaluation { return p.loader.files[file].latest })
	p.loader.settled.Store(0)
	if err := p.term.PublishFiles(ctx, p.deployID, batch, p.loader.PauseNew); err != nil {
		return false, err
	}
	p.record(batch)
	p.loader.Published()
	return true, nil
}

// resultOf gives what to store for a path. It is not ready while the file is being evaluated, or the file
// from which it may be taking over a DAG.
func (p *publisher) resultOf(path string, claimed map[string]string) (result termdb.FileResult, ready bool) {
	f := p.loader.files[path]
	if f == nil {
		return p.resultOfAbsent(path)
	}
	if f.latest == nil {
		return result, false
	}
	ready = true
	result = f.latest.claim(func(dagID string) string {
		if other := claimed[dagID]; other != "" {
			return other
		}
		owner := p.owners[dagID]
		switch other := p.loader.files[owner]; {
		case other == nil:
			return ""
		case other.latest == nil:
			ready = false
		case other.latest.Error == nil && !other.latest.defines(dagID):
			return ""
		}
		return owner
	})
	return p.former.guard(result, f.latest, f.hash), ready
}

// resultOfAbsent covers a file that is gone, or that only the scan has something to say about.
func (p *publisher) resultOfAbsent(path string) (result termdb.FileResult, ready bool) {
	result.File = path
	if successor, known := p.brokenSuccessor(path); successor != "" || !known {
		message := "the file is gone, and " + successor + ", which seems to have taken over its DAGs, does not load"
		result.Error = &flow.Problem{File: path, Message: message, Traceback: message}
		return result, known
	}
	for _, warning := range p.deployed.Warnings {
		if warning.File == path {
			result.Warnings = append(result.Warnings, warning)
		}
	}
	if len(p.stored[path]) > 0 && (len(result.Warnings) > 0 || p.deployed.Unreadable(path)) {
		problem := flow.Problem{File: path, Message: "the file cannot be read"}
		if len(result.Warnings) > 0 {
			problem, result.Warnings = result.Warnings[0], nil
		}
		problem.Traceback = problem.Message
		result.Error = &problem
	}
	return result, true
}

// brokenSuccessor finds a file with no DAGs of its own that fails to load and quotes the id of one of a vanished
// file's, as after a merge that both renames and breaks it. That is not known while such a file is being evaluated.
func (p *publisher) brokenSuccessor(vanished string) (successor string, known bool) {
	if len(p.stored[vanished]) == 0 {
		return "", true
	}
	for path, f := range p.loader.files {
		entry, listed := p.deployed.Manifest.Lookup(path)
		if len(p.stored[path]) > 0 || !listed || f.latest != nil && f.latest.Error == nil {
			continue
		}
		content, _ := p.deployed.Read(entry) // one that has changed since brings another scan
		if slices.ContainsFunc(p.stored[vanished], func(id string) bool {
			return bytes.Contains(content, []byte(`"`+id+`"`)) || bytes.Contains(content, []byte("'"+id+"'")) || bytes.Contains(content, []byte("def "+id+"("))
		}) {
			return path, f.latest != nil
		}
	}
	return "", true
}

// record notes what a stored batch has changed.
func (p *publisher) record(batch []termdb.FileResult) {
	before := p.linked
	p.linked = before.with(batch)
	freed := !maps.Equal(before, p.linked)
	for _, result := range batch {
		path := result.File
		delete(p.unpublished, path)
		delete(p.duplicates, path)
		if result.Error != nil {
			if p.logged[path] != result.Error.Message {
				p.loader.Logger.Warn("a DAG file does not load", "file", path, "line", result.Error.Line, "error", result.Error.Message)
				p.logged[path] = result.Error.Message
			}
			if f := p.loader.files[path]; f == nil || f.latest.Error == nil {
				p.duplicates[path] = true
			}
			p.stored[path] = slices.Clip(p.stored[path])
			continue
		}
		delete(p.logged, path)
		var ids []string
		for _, version := range result.Versions {
			ids = append(ids, version.DAG.ID)
			freed = freed || p.owners[version.DAG.ID] != path
			if former := p.owners[version.DAG.ID]; former != path && former != "" {
				p.stored[former] = slices.DeleteFunc(p.stored[former], func(id string) bool { return id == version.DAG.ID })
			}
			p.owners[version.DAG.ID] = path
			p.loader.liveVersions[path] = version.DAG.AirflowVersion
			p.loader.dagVersions[version.DAG.ID] = version.DAG.AirflowVersion
			delete(p.former.versions, version.DAG.ID)
		}
		for _, id := range p.stored[path] {
			if p.owners[id] == path && !slices.Contains(ids, id) {
				delete(p.owners, id)
				delete(p.loader.dagVersions, id)
				freed = true
			}
		}
		p.stored[path] = ids
		if len(ids) == 0 {
			delete(p.loader.liveVersions, path)
			if len(result.Warnings) == 0 {
				delete(p.stored, path)
			}
		}
	}
	if freed {
		maps.Copy(p.unpublished, p.duplicates)
	}
}
