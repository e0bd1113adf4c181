package web

// Patterns gives every route that a server has.
func Patterns(s *Server) []string { return s.routes.patterns }
