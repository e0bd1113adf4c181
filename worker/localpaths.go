package worker

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/medusa-scheduler/medusa/internal/codecache"
)

// plainPath matches a path that a shell reads as one word without quotes. It may begin with a variable.
var plainPath = regexp.MustCompile(`^(\$\w+|\$\{\w+\})?[\pL\pN_./+@%=,:-]+$`)

// places are this machine's folders for the run's code and for the result file, if the task needs them.
type places struct {
	code    *codecache.Folder
	results string
	// moved leads the paths in a command to them.
	moved relocation
	// scratch holds what takes the place of paths that scripts do not quote. The home folder's may have a space in it.
	scratch string
}

// preparePlaces gives places that need releasing, even with an error.
func (p *Process) preparePlaces(ctx context.Context, attempt *Attempt) (here *places, err error) {
	here = &places{moved: relocation{}}
	command := attempt.spec.Command
	if command == nil || attempt.needsCode() {
		here.code, err = p.Code.Acquire(ctx, attempt.DeployID)
		if err != nil {
			return here, err
		}
	}
	for spelling, part := range codeSpellings(command) {
		if err := here.leadToCode(spelling, part); err != nil {
			return here, err
		}
	}
	if command != nil && command.ResultFile != "" {
		here.results, err = here.newFolder()
		here.moved[path.Dir(command.ResultFile)] = here.results
	}
	return here, err
}

// leadToCode leaves a path alone if the run's code has no such part, as the machine may have something there.
func (p *places) leadToCode(spelling, part string) error {
	if !filepath.IsLocal(filepath.Join(p.code.Subfolder, part)) {
		return nil
	}
	target := filepath.Join(p.code.Path, part)
	info, err := os.Stat(target)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if plainPath.MatchString(target) || !plainPath.MatchString(spelling) {
		p.moved[spelling] = target
		return nil
	}
	folder, err := p.newFolder()
	if err != nil {
		return err
	}
	link := filepath.Join(folder, path.Base(spelling))
	p.moved[spelling] = link
	if info.IsDir() {
		p.moved[spelling] += "/." // Without this, find and cp would take the link itself.
	}
	return os.Symlink(target, link)
}

func (p *places) newFolder() (folder string, err error) {
	if p.scratch == "" {
		p.scratch, err = os.MkdirTemp("", "medusa-task-")
		if err != nil {
			return "", err
		}
	}
	folder = filepath.Join(p.scratch, strconv.Itoa(len(p.moved)))
	return folder, os.Mkdir(folder, 0o700)
}

func (p *places) release() {
	if p.code != nil {
		p.code.Release()
	}
	if p.scratch != "" {
		_ = os.RemoveAll(p.scratch) // it is in the temporary folder, which the system clears
	}
}
