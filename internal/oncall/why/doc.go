// Package why explains why a task or a run has not succeeded, as a tree that ends at the root causes.
//
// It decides nothing. Each node shows the reason that the planner has stored. If that reason is about other tasks,
// package rules says which of them hold the task up, and they become the node's children. The tree is bounded in
// width and depth, and a task that it reaches twice is explained once.
package why
