from io import BytesIO

import pytest

from evaluations.files.importing import import_source
from evaluations.files.sources import Options, Source


@pytest.fixture
def load(developer):
    """Imports bytes or text, and returns the report."""

    def run(content, actor=developer, **options):
        source = Source(BytesIO(content.encode() if isinstance(content, str) else content), Options(**options))
        return import_source(actor=actor, source=source, name="file", checkpoint=lambda *_: None)

    return run
