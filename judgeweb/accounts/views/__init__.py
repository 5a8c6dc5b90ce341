"""Pages for signing in, and for running a project."""
