package api

// Mask hides of a named text what the API would, so that a page shows no more.
func Mask(name, text string) string { return mask(name, text) }
