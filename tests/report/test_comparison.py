"""What a comparison of two runs shows where their verdicts agree."""

from pathlib import Path

from discover.cli import main


def test_a_comparison_shows_a_fall_that_changes_no_verdict(project):
    claim = '@pytest.mark.claim("c", "Over a half")\ndef test(evidence): evidence.greater({}, 0.5)'
    for name, accuracy in (("before", 0.9), ("after", 0.6)):
        project.write(claim.format([accuracy + n / 100 for n in range(-2, 3)]))
        project.run(f"--claims-report={name}")
    assert main(["report", "before", "after", "--out", "both"]) == 0
    for file in ("index.html", "summary.md"):
        text = Path("both", file).read_text(encoding="utf-8")
        assert "The largest move is 0.900 to 0.600" in text
        assert "−0.300" in text


def test_a_comparison_shows_a_test_set_that_shrank(project):
    claim = '@pytest.mark.claim("c", "Most")\ndef test(evidence): evidence.greater({}, 0.5, {})'
    for name, items in (("before", 500), ("after", 20)):
        project.write(claim.format([1] * items, 'over="items"'))
        project.run(f"--claims-report={name}")
    assert main(["report", "before", "after", "--out", "both"]) == 0
    assert "numbers of items" in Path("both/summary.md").read_text(encoding="utf-8")
