"""Tasks, groups and the edges between them."""
