"""The editor's document: all that is typed on the page, as the JSON that the browser holds and sends back.

A part of it that was not touched is never converted back, so the editor keeps whatever the API stored there.
"""

from judges.pages.document.drafting import Edit, read, show
from judges.pages.document.shape import Document

__all__ = ["Document", "Edit", "read", "show"]
