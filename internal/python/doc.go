// Package python evaluates DAG files, renders templates and runs Python tasks in real CPython. The code that does so
// is embedded from the python folder at the top of the repository.
//
// # Processes
//
// A warm interpreter, a server, has imported one runtime, real Airflow or the built-in one, and runs no user code.
// An Interpreter has a server for each, and starts the second only when a file needs it.
// A server forks a child for each request, so no file can spoil the next one. For templates, a child imports the
// file once and forks again for each task.
// A child leads its own process group, and what is left of the group is killed when the child ends.
//
// # The control socket
//
// Go and the server exchange JSON lines on a Unix socket: fork and signal one way; ready, forked and
// exited the other. A fork carries the child's descriptors. Nothing else is shared, so the server can
// live in another container: there Serve starts one for each connection to a named socket. When the socket closes the server kills its children and exits. When the
// server dies its requests fail, its children are killed, and the next request starts another.
//
// # A child's channel
//
// DAG files print, so each child has a channel apart from its output. Go writes the request. The child
// then sends calls, which Go answers; notes of what it has read, sent at once so that they survive a
// crash; and at last a result. A child that crashes, or is told that its time is up, dumps its Python
// stack on the channel from a signal handler. That is how a fault inside C code still gets a line.
//
// # Pods
//
// A task in a pod runs the same Python code. PodScript fetches it, and its calls travel over HTTP.
// Both transports end in Call.
package python
