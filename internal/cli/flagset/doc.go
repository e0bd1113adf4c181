// Package flagset holds the sets of flags that several families of commands take.
//
// Each set has a method Add, which adds its flags to a command, and methods that check the values and open what they name.
// The doctor takes the same sets as the servers, and so refuses exactly what the servers would.
package flagset
