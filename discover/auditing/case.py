"""One network under audit, with its rows split and its role scheme chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from discover.probes.descriptions import RoleFiller
from discover.probes.fit import r2
from discover.probes.study import Sample, Study, sample_of
from discover.subjects.splitting import distinct, split
from discover.subjects.stored import FILE_PARTS, DecodedVectors, StoredRow, Vectors
from discover.subjects.subject import CannotTest, Subject
from discover.tpr.counts import count_pairs
from discover.tpr.problem import DENSE_PAIRS

BAG = "bag-of-words"
BLOCKS = 10
MIN_SEQUENCES = 20


@dataclass(frozen=True)
class Split:
    fit: list[StoredRow]
    choose: list[StoredRow]  # Every choice is made on these
    test: list[StoredRow]
    repeats: int  # Rows left out because an earlier file has their sequence


def split_rows(vectors: Vectors, rng: np.random.Generator) -> Split:
    """60%, 15% and 25% of the distinct sequences, except where files say which part a row is."""
    count = len(distinct(vectors.sequences))
    if count < MIN_SEQUENCES:
        raise ValueError(
            f"{vectors.name} has {count} distinct sequences; an audit needs {MIN_SEQUENCES}"
        )
    if max(map(len, vectors.sequences)) < 2:
        raise ValueError(
            f"every sequence of {vectors.name} is one symbol, so there is no order to audit. "
            "Separate the symbols with spaces"
        )
    by_file = _rows_by_file(vectors)
    repeats = len(vectors.rows) - sum(map(len, by_file.values()))
    pool = by_file.pop(next(iter(by_file)))  # With no training file, the dev file is fitted on.
    left = len(distinct(pool))
    for_test = 0 if "test" in by_file else max(BLOCKS, round(0.25 * left))
    for_choice = 0 if "dev" in by_file else max(3, round(0.2 * (left - for_test)))
    if left - for_test - for_choice < 2:
        raise ValueError(f"{vectors.name} has too few sequences left to fit on")
    test, choose, fit = split(pool, [for_test, for_choice], rng)
    return Split(fit, by_file.get("dev", choose), by_file.get("test", test), repeats)


def _rows_by_file(vectors: Vectors) -> dict[str, list[StoredRow]]:
    """Without the rows whose sequence is in an earlier file."""
    parts = vectors.parts or ["train"] * len(vectors.rows)
    by_file = {}
    earlier: set[object] = set()
    for part in (part for part in FILE_PARTS if part in parts):
        rows = [row for row in vectors.rows if parts[row.number] == part]
        by_file[part] = [row for row in rows if row.symbols not in earlier]
        if not by_file[part]:
            raise ValueError(f"every {part} sequence of {vectors.name} is in an earlier file")
        earlier.update(row.symbols for row in rows)
    return by_file


@dataclass(frozen=True)
class Case:
    vectors: Vectors
    study: Study[Subject]  # Without the test rows that have a role or filler unknown to the fit
    choose: Sample
    best: RoleFiller
    r2_when_choosing: dict[str, float]  # By scheme, at full rank
    unknown: int  # Test rows left out
    repeats: int

    @classmethod
    def of(
        cls,
        subject: Vectors | DecodedVectors,
        rows: Split,
        schemes: Sequence[str],
        blocks: int,
        rng: np.random.Generator,
    ) -> "Case":
        vectors = subject if isinstance(subject, Vectors) else subject.vectors
        fit, choose, test = (
            sample_of(subject, part) for part in (rows.fit, rows.choose, rows.test)
        )
        if not all(np.ptp(sample.states, axis=0).any() for sample in (fit, choose, test)):
            raise ValueError(f"the states of {vectors.name} do not vary from row to row")

        choosing = Study(subject, fit, choose, rng)
        scores = {
            scheme: float(r2(choosing, RoleFiller(scheme)))
            for scheme in schemes
            if not _could_only_memorise(scheme, fit)
        }
        # Rounded, so that of schemes which differ by rounding alone the simpler, earlier one wins.
        with_roles = [scheme for scheme in scores if scheme != BAG]
        best = RoleFiller(max(with_roles, key=lambda scheme: round(scores[scheme], 6)))

        known = test.take(choosing.fitted(best).knows(test.rows))
        study = Study(subject, fit, known, rng, blocks)
        unknown = len(test.rows) - len(known.rows)
        return cls(vectors, study, choose, best, scores, unknown, rows.repeats)

    @property
    def with_decoder(self) -> Study[DecodedVectors]:
        assert isinstance(self.study.subject, DecodedVectors)
        return cast(Study[DecodedVectors], self.study)

    def r2_on_test_rows(self, scheme: str) -> float | None:
        """As a whole, and not by block. None if too few are left to score."""
        whole = Study(self.study.subject, self.study.fit, self.study.test, self.study.rng)
        try:
            return float(r2(whole, RoleFiller(scheme)))
        except CannotTest:
            return None


def _could_only_memorise(scheme: str, sample: Sample) -> bool:
    """With more unknowns than rows, a fit would also take long to solve."""
    if scheme not in ("wickel", "tree"):
        return False
    pairs = count_pairs([row.symbols for row in sample.rows], scheme).matrix.shape[1]
    return bool(pairs > max(DENSE_PAIRS, len(sample.rows)))
