package gitsource

import (
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
)

const (
	// mostAncestors is how far back Follows looks.
	mostAncestors  = 5000
	mostLabelRunes = 200
)

// Commit is a commit whose objects are at hand.
type Commit struct {
	objects *objectStore
	commit  *object.Commit
}

func readCommit(objects *objectStore, hash plumbing.Hash) (*Commit, error) {
	commit, err := object.GetCommit(objects, hash)
	if err != nil {
		return nil, damaged(err)
	}
	return &Commit{objects, commit}, nil
}

func damaged(err error) error { return fmt.Errorf("%w: %w", ErrDamaged, err) }

func (c *Commit) origin() dagfolder.Origin {
	return dagfolder.Origin{Commit: c.commit.Hash.String(), Subject: label(c.commit.Message), Author: label(c.commit.Author.Name)}
}

// label gives the start of a text's first line.
func label(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	runes := []rune(strings.TrimSpace(line))
	return string(runes[:min(len(runes), mostLabelRunes)])
}

// Follows says whether a commit is this one, or among its recent ancestors.
func (c *Commit) Follows(hash string) bool {
	wanted := plumbing.NewHash(hash)
	queue := []plumbing.Hash{c.commit.Hash}
	seen := map[plumbing.Hash]bool{}
	for len(queue) > 0 && len(seen) < mostAncestors {
		next := queue[0]
		queue = queue[1:]
		if next == wanted {
			return true
		}
		if seen[next] {
			continue
		}
		seen[next] = true
		if commit, err := object.GetCommit(c.objects, next); err == nil {
			queue = append(queue, commit.ParentHashes...)
		}
	}
	return false
}

func (c *Commit) size(blob plumbing.Hash) (int64, error) {
	size, err := c.objects.EncodedObjectSize(blob)
	if err == nil {
		return size, nil
	}
	// Only a whole read looks in the repositories that a clone borrows from.
	whole, err := c.objects.EncodedObject(plumbing.BlobObject, blob)
	if err != nil {
		return 0, damaged(err)
	}
	return whole.Size(), nil
}

// read gives a blob's content. The caller must have checked the blob's size.
func (c *Commit) read(blob plumbing.Hash) ([]byte, error) {
	stored, err := c.objects.EncodedObject(plumbing.BlobObject, blob)
	if err != nil {
		return nil, damaged(err)
	}
	reader, err := stored.Reader()
	if err != nil {
		return nil, damaged(err)
	}
	defer func() { _ = reader.Close() }()
	content, err := io.ReadAll(reader)
	if err != nil {
		return nil, damaged(err)
	}
	if plumbing.ComputeHash(plumbing.BlobObject, content) != blob {
		return nil, fmt.Errorf("%w: %s does not have its hash", ErrDamaged, blob)
	}
	return content, nil
}
