"""What tokens cost, in US dollars: an admin's price for the model, or else its list price."""

from functools import lru_cache

from judges.providers.pins import Route

CHARS_PER_TOKEN = 4
MILLION = 1_000_000
ASSUMED = {"input": 10, "output": 50}
"""What the daily cap counts for a model whose price is not known. Few models cost more."""


def cost(route: Route, prompt_tokens: int, completion_tokens: int) -> float | None:
    if price := route.provider.prices.get(route.model):
        return _at(price, prompt_tokens, completion_tokens)
    if (seller := _seller(route.provider.base_url, route.model)) is None:
        return None
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=prompt_tokens, output_tokens=completion_tokens)
    return float(calc_price(usage, route.model, provider_id=seller).total_price)


def counted(route: Route, prompt_tokens: int, completion_tokens: int) -> float:
    """What counts towards the daily cap: the cost, at the assumed price if need be."""
    known = cost(route, prompt_tokens, completion_tokens)
    return _at(ASSUMED, prompt_tokens, completion_tokens) if known is None else known


def per_million(route: Route) -> tuple[float, float] | None:
    """For input and for output. Asked for a thousand tokens, since very long prompts can have a higher rate."""
    rates = cost(route, 1000, 0), cost(route, 0, 1000)
    return None if rates[0] is None or rates[1] is None else (rates[0] * 1000, rates[1] * 1000)


def rough_tokens(text: str) -> int:
    """By bytes, since text outside ASCII takes more tokens a character."""
    return -(-len(text.encode(errors="replace")) // CHARS_PER_TOKEN)


def _at(price: dict, prompt_tokens: int, completion_tokens: int) -> float:
    return (prompt_tokens * price["input"] + completion_tokens * price["output"]) / MILLION


@lru_cache(1024)
def _seller(base_url: str, model: str) -> str | None:
    """Whose price list has the model: that of the address, or else, as behind a gateway, that of its maker."""
    from genai_prices import Usage, calc_price

    for url in (base_url, None):
        try:
            return calc_price(Usage(input_tokens=1, output_tokens=1), model, provider_api_url=url).provider.id
        except LookupError:
            continue
    return None
