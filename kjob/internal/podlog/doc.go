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
//	[kjob POD part 7]           part 7 follows
//	[kjob POD part 7 deadline]  the same, from a keeper that will end the container at its deadline
//	[kjob POD part 7 from 5]    part 5 was asked for again, and 7 is the first from there that is still kept
//	[kjob POD end]              the command has ended
//
// A follower sends a cue as an annotation of the pod, which the node shows to the keeper as a file. The cue is the
// number of a part to print again, or "done". After more than a little output, the keeper does not exit until it
// gets "done" or its patience ends.
//
// # The steps
//
//	node's stream → heldStream → logCursor → assembler → the caller
//
// heldStream (rotation.go) holds lines back until it knows where the node has rotated the log among them. logCursor
// (cursor.go) joins streams, and reports each place at which lines may be missing. assembler (parts.go) then drops
// everything until a mark tells it where it is, and skips what it has passed on before.
//
// # How it fails
//
// A container with no keeper, or a part that is no longer kept, leaves a gap. The gap is marked where it lies.
package podlog
