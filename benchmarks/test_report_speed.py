import numpy as np
import pytest

from discover import Evidence
from discover.report.folder import write_report
from discover.stats.evidence import judge
from discover.stats.results import Proposition, Run, build_results


def results(claims, cells):
    rng = np.random.default_rng(1000)

    def cell(number):
        evidence = Evidence(range(5))
        evidence.greater(rng.normal(1, 1, 5), 0, 0.1)
        return judge(evidence, {"case": number})

    propositions = [Proposition(id=f"claim-{i}", statement="A beats B") for i in range(claims)]
    made = [(proposition, list(map(cell, range(cells)))) for proposition in propositions]
    return build_results(Run(seeds=list(range(5))), made)


@pytest.mark.parametrize("claims", [1, 100, 10_000])
def test_ten_thousand_cases(claims, ours, timed, say, tmp_path):
    small = results(max(1, claims // 10), min(1000, 10_000 // claims))
    large = results(claims, 10_000 // claims)
    write_report(results(1, 1), tmp_path)
    _, tenth = timed(write_report, small, tmp_path)
    page, seconds = ours(lambda: write_report(large, tmp_path))
    size = f"{page.stat().st_size / 1e6:.1f} MB"
    say(
        f"10,000 cases in {claims} claims: {seconds:.0f} s, {seconds / tenth:.1f}× of 1,000, {size}"
    )
    assert (tmp_path / "per_seed.csv").read_text(encoding="utf-8").count("\n") == 50_001
