// Package gitsource reads git repositories with go-git: the tip of a branch, and the files of a commit. It needs no git program.
//
// # States
//
// A commit goes through these steps on its way to a folder:
//
//	Remote.Tip      gives the hash that the branch points to, and transfers no objects (remote.go)
//	Mirror.Commit   finds the commit on disk, or fetches the branch, or else fetches every branch and tag (mirror.go)
//	Commit.LayOut   lists the files and checks the limits (walk.go), and then writes the files (layout.go)
//
// Only a Mirror changes state. It opens its copy at the first use, and a discarded copy is fetched again in full:
//
//	absent ─a fetch→ open ─Close→ closed ─the next use→ open ─Discard→ absent
//
// # What is always true
//
//   - No error holds a credential.
//   - A local repository is read where it lies, and is never written.
//   - A layout holds no symbolic link. Each link is replaced by its target, so nothing can point outside the repository.
//   - Each file's content is checked against its hash before the file is written.
//   - The limits on a DAG folder's size are checked before any file is written.
//
// # How it fails
//
//   - The server does not answer. The call gives up after a timeout, and the caller may try again.
//   - A fetch fails although the server answers. The Mirror discards its copy, in case the copy is at fault.
//   - The repository lacks the branch (ErrNoBranch), or its objects cannot be read (ErrDamaged).
//   - The commit is too large, or lacks the subfolder (ErrRefused). Trying again will not help.
//   - One path cannot be laid out, such as a submodule or a file in Git LFS. The path is left out, and listed in
//     Layout.Omissions with the reason.
package gitsource
