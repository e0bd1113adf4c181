"""The programs that Go starts: the warm interpreter with its children, and a task in a pod."""
