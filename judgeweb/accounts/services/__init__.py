"""Every change to projects, people and keys."""
