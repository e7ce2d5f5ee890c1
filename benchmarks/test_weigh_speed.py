import numpy as np
import pytest

from benchmarks.metric_rates import classifiers, f1
from discover import Evidence, weigh
from discover.report.folder import write_report
from discover.stats.evidence import judge
from discover.stats.results import Proposition, Run, build_results

ITEMS = {"over": "items", "bounds": (0, 1)}


def scores(count, kind):
    drawn = np.random.default_rng(1000).random((2, count))
    return drawn < 0.7 if kind == "right or wrong" else drawn


def page_size(a, b, folder):
    evidence = Evidence(range(5))
    evidence.no_worse(a, b, 0.1, lower_is_better=False, **ITEMS)
    claim = Proposition(id="gate", statement="A is no worse than B"), [judge(evidence)]
    return write_report(build_results(Run(seeds=[0]), [claim]), folder).stat().st_size


@pytest.mark.parametrize("kind", ["right or wrong", "graded"])
def test_a_million_items(kind, ours, timed, say, tmp_path):
    weigh(*scores(100, kind), **ITEMS)
    _, tenth = timed(weigh, *scores(100_000, kind), **ITEMS)
    many = scores(1_000_000, kind)
    outcome, seconds = ours(lambda: weigh(*many, **ITEMS))
    growth = page_size(*many, tmp_path) / page_size(*scores(1000, kind), tmp_path)
    say(
        f"A million items, {kind}: {seconds:.1f} s, {seconds / tenth:.0f}× of 100,000, "
        f"and a page {growth:.2f}× that of 1,000"
    )
    assert outcome.effect == pytest.approx(many[0].mean() - many[1].mean())


def test_a_metric(ours, timed, say):
    def by_f1(count):
        a, b = classifiers(0.4)(np.random.default_rng(1000), count)
        return weigh(a, b, over="items", metric=f1)

    by_f1(100)
    _, tenth = timed(by_f1, 10_000)
    outcome, seconds = ours(lambda: by_f1(100_000))
    say(f"F1 on 100,000 items: {seconds:.1f} s, {seconds / tenth:.0f}× of 10,000")
    assert outcome.verdict == "supported"


def test_many_pairs(ours, timed, say):
    weigh(*scores(2000, "graded"))
    _, tenth = timed(weigh, *scores(10_000, "graded"))
    outcome, seconds = ours(lambda: weigh(*scores(100_000, "graded")))
    say(f"The sign test of 100,000 pairs: {seconds:.1f} s, {seconds / tenth:.0f}× of 10,000")
    assert len(outcome.per_seed) == 100_000
