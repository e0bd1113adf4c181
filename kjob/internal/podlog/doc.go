// Package podlog copies a container's log whole, and each byte once.
//
// Three things lose lines. A stream is cut. The node rotates the log, serves only the newest file, and can skip the
// last lines of the old one. And containerd 1.6 drops what it has not read when the container exits.
//
// # The keeper
//
// A container whose program is a shell runs under keeper.sh. The keeper passes the output on, keeps it in numbered
// parts on a volume, and prints a mark before each part and at the end:
//
//	[kjob POD part 7]                   part 7 follows
//	[kjob POD part 7 deadline]          the same, from a keeper that will end the container at its deadline
//	[kjob POD part 7 at 0 from 5 of 9]  part 5 was asked for again, part 7 follows from byte 0, and 9 is the newest
//	[kjob POD part 7 had 100 200]       the piece before this mark was printed again, and had these bytes of part 7
//	[kjob POD part 7 pause]             more follows after the next cue, or after 30 seconds
//	[kjob POD end]                      the command has ended
//
// A follower sends a cue as an annotation of the pod, which the node shows to the keeper as a file. The cue is the
// part and the byte from which to print again, or "done". An answer pauses after 4 MiB, so that it is read before
// the node rotates it away. After more than a little output, the keeper does not exit until it gets "done" or its
// patience ends.
//
// # The steps
//
//	node's stream → heldStream → logCursor → assembler → the caller
//
// heldStream (rotation.go) holds lines back until it knows where the node has rotated the log among them. logCursor
// (cursor.go) joins streams, and reports each place at which lines may be missing. assembler (parts.go) then holds
// text back until a mark tells it where it is, and skips what it has passed on before.
//
// # How it fails
//
// A container with no keeper, or a part that is no longer kept, leaves a gap. The gap is marked where it lies.
package podlog
