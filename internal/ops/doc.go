// Package ops carries out a person's actions on runs, and the triggers that tasks ask for.
//
// Every action takes the same steps, in one transaction:
//
//  1. It takes its caller from the context. The store refuses a call with no caller.
//  2. It asks a rule of package edits. Each run is locked as the rule opens it.
//  3. It applies the rule's changes. Each changed run gets its next revision and a row in the scheduler's inbox.
//  4. It records the context's audit entries, one for each DAG that the changes reach.
//
// A preview takes only the first two steps, with no transaction and no locks. It writes nothing, and it gives what the
// action would give for the same stored state.
//
// An action is stored whole or not at all. A deadlock repeats it from the start, so a rule may be asked more than once.
// The caller wakes the scheduler afterwards. If that message is lost, the scheduler's sweep still finds the inbox row.
//
// This package decides nothing and holds no SQL. A new action is a rule in edits, and a method here that feeds the rule.
package ops
