"""Templates: checks with parameters, combined with all, any and not.

A template runs as the very code that "Customize as code" shows, so the two cannot disagree.
"""

from judges.runtime.checks.grammar import validate
from judges.runtime.checks.source import as_code

__all__ = ["as_code", "validate"]
