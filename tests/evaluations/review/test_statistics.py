import random

import pytest
from scipy import stats
from sklearn import metrics

from evaluations.review import statistics


@pytest.mark.parametrize("seed", range(20))
def test_the_figures_match_scikit_learn_and_scipy(seed):
    draw = random.Random(seed)
    n = draw.randint(10, 400)
    truth = [draw.choice("abc") for _ in range(n)]
    judged = [label if draw.random() < 0.6 else draw.choice("abcd") for label in truth]
    hits = sum(a == b for a, b in zip(truth, judged, strict=True))
    assert statistics.share(hits, n) == pytest.approx(
        (hits / n, *stats.binomtest(hits, n).proportion_ci(method="wilson"))
    )
    kappa = statistics.kappa(list(zip(truth, judged, strict=True)))
    assert kappa.low < kappa.value == pytest.approx(metrics.cohen_kappa_score(truth, judged))
    assert statistics.sign_test(hits, n - hits) == pytest.approx(stats.binomtest(hits, n).pvalue)

    scores = [(value := draw.randint(1, 5), value + draw.randint(-2, 2)) for _ in range(n)]
    columns = list(zip(*scores, strict=True))
    assert statistics.mean_absolute_error(scores).value == pytest.approx(metrics.mean_absolute_error(*columns))
    assert statistics.rank_correlation(scores).value == pytest.approx(stats.spearmanr(*columns).statistic)


def test_what_the_data_cannot_say_is_none():
    assert statistics.share(0, 0) is None
    assert statistics.kappa([("a", "a")] * 30) is None
    assert statistics.rank_correlation([(1, 2), (1, 3), (1, 4)]) is None
    assert statistics.sign_test(0, 0) == 1


def test_a_perfect_score_on_few_labels_is_not_certain():
    assert statistics.kappa([("a", "a"), ("b", "b")] * 10).low < 0.7


def test_the_interval_of_a_perfect_rank_correlation_holds_it():
    for sign in (1, -1):
        found = statistics.rank_correlation([(n, sign * n) for n in range(40)])
        assert found.low <= found.value <= found.high
