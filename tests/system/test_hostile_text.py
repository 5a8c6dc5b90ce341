"""Every page, and all that it links to or loads, with hostile text in every span, name, label and explanation."""

import re
from html.parser import HTMLParser
from urllib.parse import parse_qs, urlencode, urljoin, urlsplit

from tests.fixtures import signed_in
from tests.system.world import HOSTILE, MARK, routes, undone

ADDRESSES = ("href", "src", "action", "formaction", "hx-get", "hx-post")
PARAMETERS = ("filter", "q", "cursor", "version", "label", "status", "was", "now", "from", "unit", "scope", "model")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.escapes, self.links, self.fields, self.text = [], [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        if MARK in tag:
            self.escapes.append(f"a tag at line {self.getpos()[0]}")
        for name, value in attributes:
            is_code = name.startswith(("on", "hx-on")) or name == "style"
            if MARK in name or is_code or (name in ADDRESSES and (value or "").lstrip().startswith("javascript:")):
                self.escapes.append(f"the attribute {name} of a <{tag}>")
            if name in ("href", "hx-get") and value:
                self.links.append(value)
            if name == "name" and tag in ("input", "textarea", "select"):
                self.fields.add(value)

    def handle_data(self, data):
        self.text += data


def read(reply, address, problems):
    page = Page(reply.shown if reply.get("Content-Type", "").startswith("text/html") else "")
    problems += [f"{address}: text became {escape}" for escape in page.escapes]
    if "</title><x-evil>49" in page.text:
        problems.append(f"{address}: text was run as a template")
    if reply.status_code >= 500:
        problems.append(f"{address}: {reply.status_code}")
    if page.text and "default-src 'self'" not in reply.get("Content-Security-Policy", ""):
        problems.append(f"{address}: no content security policy")
    return page


def kind(address):
    """Addresses that differ only in their ids and values show the same template."""
    parts = urlsplit(address)
    return re.sub(r"[0-9a-f-]{36}|\d+", "", parts.path), *sorted(parse_qs(parts.query))


def test_the_check_notices_text_that_escapes():
    for html in ("<p>{}</p>", '<p title="{}">', "<p title='{}'>", "<textarea>{}</textarea>", "<script>{}</script>"):
        assert Page(html.format(HOSTILE)).escapes, html


def test_hostile_text_stays_text_on_every_page(world, admin):
    client, problems, showing = signed_in(admin), [], set()
    pages = [route for route in routes() if route.startswith("/p/")]
    queue = [world.address(route, scope=scope, unit_id=pk) for route in pages for scope, pk in world.units.items()]
    queue += [world.address("/p/<project>/spans/") + f"?scope={scope}" for scope in world.units]
    queue += [world.address("/p/<project>/spans/<unit_id>/", unit_id=pk) for pk in world.spans]
    queue, kinds = list(dict.fromkeys(queue)), set()
    for address in queue:
        page = read(undone(client.get, address), address, problems)
        if HOSTILE in page.text:
            showing.add(kind(address)[0])
        for link in (urljoin(address, link) for link in page.links):
            if link.startswith("/p/") and kind(link) not in kinds:
                kinds.add(kind(link))
                queue.append(link)
    assert not problems, "\n".join(problems)
    assert len(showing) > len(pages) / 2


def test_hostile_text_in_an_address_or_a_form_comes_back_as_text(world, admin):
    client, problems = signed_in(admin), []
    for address in (world.address(route) for route in routes() if route.startswith("/p/")):
        page = read(undone(client.get, address), address, problems)
        for query in ({"filter": HOSTILE, "q": HOSTILE}, dict.fromkeys(PARAMETERS, HOSTILE)):
            read(undone(client.get, f"{address}?{urlencode(query)}"), f"{address}?{'&'.join(query)}", problems)
        form = dict.fromkeys(page.fields, HOSTILE)
        read(undone(client.post, address, form, headers={"HX-Request": "true"}), f"POST {address}", problems)
    assert not problems, "\n".join(problems)
