"""The arithmetic of agreement. Every interval is a 95% one; None means that the data cannot say."""

from collections import Counter
from collections.abc import Sequence
from math import atanh, exp, lgamma, log, sqrt, tanh
from statistics import StatisticsError, correlation, fmean, stdev
from typing import NamedTuple

Z = 1.959963984540054


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def share(hits: int, n: int) -> Estimate | None:
    """With Wilson's interval, which stays sound near 0 and 1."""
    if not n:
        return None
    centre = (hits + Z**2 / 2) / (n + Z**2)
    reach = Z / (n + Z**2) * sqrt(hits * (n - hits) / n + Z**2 / 4)
    return Estimate(hits / n, centre - reach if hits else 0, centre + reach if hits < n else 1)


def kappa(pairs: Sequence[tuple[str, str]]) -> Estimate | None:
    """Cohen's kappa. Its interval is that of the observed agreement, with the chance agreement held fixed."""
    observed = share(sum(first == second for first, second in pairs), len(pairs))
    firsts, seconds = Counter(pair[0] for pair in pairs), Counter(pair[1] for pair in pairs)
    by_chance = sum(count * seconds[label] for label, count in firsts.items())
    if observed is None or by_chance == len(pairs) ** 2:
        return None
    chance = by_chance / len(pairs) ** 2
    return Estimate(*(max((value - chance) / (1 - chance), -1) for value in observed))


def mean_absolute_error(pairs: Sequence[tuple[float, float]]) -> Estimate | None:
    if len(pairs) < 2:
        return None
    errors = [abs(first - second) for first, second in pairs]
    mean, reach = fmean(errors), Z * stdev(errors) / sqrt(len(errors))
    return Estimate(mean, max(mean - reach, 0), mean + reach)


def rank_correlation(pairs: Sequence[tuple[float, float]]) -> Estimate | None:
    """Spearman's, with Bonett and Wright's interval."""
    try:
        rho = correlation(_ranks([pair[0] for pair in pairs]), _ranks([pair[1] for pair in pairs]))
    except StatisticsError:
        return None
    if len(pairs) < 4:
        return Estimate(rho, -1, 1)
    centre, reach = atanh(max(min(rho, 1 - 1e-12), 1e-12 - 1)), Z * sqrt((1 + rho**2 / 2) / (len(pairs) - 3))
    return Estimate(rho, min(tanh(centre - reach), rho), max(tanh(centre + reach), rho))


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided chance of so uneven a split between equally good versions (McNemar's test)."""
    n = wins + losses
    tail = sum(
        exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) - n * log(2)) for k in range(min(wins, losses) + 1)
    )
    return min(2 * tail, 1.0)


def _ranks(values: list[float]) -> list[float]:
    """Tied values share the mean of their ranks."""
    rank, below = {}, 0
    for value, count in sorted(Counter(values).items()):
        rank[value] = below + (count + 1) / 2
        below += count
    return [rank[value] for value in values]
