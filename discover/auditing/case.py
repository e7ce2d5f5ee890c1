"""One network under audit, with its rows split and its role scheme chosen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from discover.auditing.choice import BAG, Choice, choose
from discover.auditing.splits import Split
from discover.probes.descriptions import RoleFiller
from discover.probes.fit import r2
from discover.probes.planted import even_tpr
from discover.probes.regularised import Assignment, Cut, Side, Table, counts_of
from discover.probes.shares import share
from discover.probes.study import Description, Encoder, Sample, Study, sample_of
from discover.subjects.stored import DecodedVectors, Vectors
from discover.subjects.subject import CannotTest, Subject
from discover.tpr.inputs import Array
from discover.tpr.problem import DENSE_PAIRS
from discover.tpr.view import View, sketch

WIDTH = 64
WIDTH_IF_LARGE = 32
LARGE = 30_000  # Symbols in the fit rows
MOST_DIMS: dict[Side, int] = {"role": 16, "filler": 32}
MOST_UNKNOWNS = 2**24  # Of a cut
# An ideal has the subject's noise, up to this share: a claim must not be lost for want of rows
# where the rest, six times the margin, is structure.
MOST_NOISE = 0.7
MOST_NUMBERS_UNSKETCHED = 2**23  # Symbols times dimensions


@dataclass(frozen=True)
class Case:
    vectors: Vectors
    study: Study[Subject]  # In the view. Its test rows have no role or filler unknown to the fit.
    choose: Sample
    view: View
    choice: Choice
    scheme: Assignment  # That the claims are about
    unknown: int  # Test rows left out
    repeats: int

    @classmethod
    def of(
        cls,
        subject: Vectors | DecodedVectors,
        rows: Split,
        schemes: Sequence[Assignment],
        blocks: int,
        rng: np.random.Generator,
        tested: Assignment | None = None,
    ) -> "Case":
        """`tested` is the scheme that the claims are about, if that is not to be the best."""
        vectors = subject if isinstance(subject, Vectors) else subject.vectors
        raw = [sample_of(subject, part) for part in (rows.fit, rows.choose, rows.test)]
        if not all(np.ptp(sample.states, axis=0).any() for sample in raw):
            raise ValueError(f"the states of {vectors.name} do not vary from row to row")
        symbols = sum(len(row.symbols) for row in rows.fit)
        view = View.of(raw[0].states, WIDTH_IF_LARGE if symbols > LARGE else WIDTH, rng)
        fit, choose_on, test = (Sample(part.rows, view.of_states(part.states)) for part in raw)

        choosing = Study(subject, fit, choose_on, rng)
        choice = choose(choosing, schemes)
        scheme = tested or choice.tied[0]
        known = test.take(choosing.fitted(Table(scheme)).knows(test.rows))
        study = Study(subject, fit, known, rng, blocks)
        unknown = len(test.rows) - len(known.rows)
        return cls(vectors, study, choose_on, view, choice, scheme, unknown, rows.repeats)

    def beside(self, other: Vectors, rows: Split, schemes: Sequence[Assignment]) -> "Case":
        """Other states of the same rows, scored on the same blocks."""
        case = Case.of(other, rows, schemes, self.study.blocks, self.study.rng)
        test_rows = self.study.test.rows
        test = Sample(test_rows, case.view.of_states(other.states(test_rows)))
        return replace(case, study=case.study.scoring(test))

    @property
    def table(self) -> Table:
        return Table(self.scheme)

    def r2_when_choosing(self, description: Description[Encoder]) -> float:
        return float(r2(replace(self.study, test=self.choose, blocks=1), description))

    @cached_property
    def cut(self) -> Cut:
        """To about a third of the roles' or of the fillers' dimensions, whichever fits better."""
        counts = self.study.fitted(self.table).counts
        sizes: dict[Side, int] = {"role": len(counts.roles), "filler": len(counts.fillers)}
        partners = {"role": counts.pair_fillers, "filler": counts.pair_roles}
        cuts, free_cuts = [], []
        for side, size in sizes.items():
            room = MOST_UNKNOWNS // ((partners[side].max() + 1) * self.study.fit.states.shape[1])
            rank = max(2, min(math.ceil(size / 3), MOST_DIMS[side], int(room)))
            # Where no filler takes more roles than there are dimensions, any table fits.
            if np.bincount(partners[side]).max() > rank:
                cuts.append(Cut(self.scheme, side, rank))
            elif size > rank:
                free_cuts.append(Cut(self.scheme, side, rank))
        if not cuts and not free_cuts:
            raise CannotTest("with two roles and two fillers, there is no lower rank to try")
        return max(cuts or free_cuts, key=self.r2_when_choosing)

    @cached_property
    def noise(self) -> float:
        """The share of what a bag of words leaves that the TPR leaves too."""
        bag = self.r2_when_choosing(Table(BAG))
        left = 1 - float(share(self.r2_when_choosing(self.table), bag))
        return float(np.clip(left, 0, MOST_NOISE))

    def planted(self, scheme: Assignment, noise: float, cut: Cut | None = None) -> "Case":
        """An ideal: the same rows, whose states are a TPR with this share of noise."""
        study, rng = self.study, self.study.rng
        counts = counts_of(scheme, [*study.fit.rows, *study.test.rows, *self.choose.rows])
        rank = max(2, cut.rank // 2) if cut else None
        dims = (None, rank) if cut and cut.side == "filler" else (rank, None)
        states = even_tpr(counts, dims, study.fit.states.shape[1], rng)
        states *= math.sqrt((1 - noise) / (states.var(0).mean() or 1.0))
        states += math.sqrt(noise) * rng.normal(size=states.shape)
        fit, test, spare = np.split(states, np.cumsum([len(study.fit.rows), len(study.test.rows)]))
        spare_rows = Sample(self.choose.rows, spare)
        return replace(self, study=study.with_states(fit, test), choose=spare_rows)

    @cached_property
    def ideal(self) -> "Case":
        return self.planted(self.scheme, self.noise)

    @cached_property
    def ideal_of_low_rank(self) -> "Case":
        return self.planted(self.scheme, self.noise, self.cut)

    @cached_property
    def as_given(self) -> Study[Subject]:
        """The same rows, with the states as they were given."""
        subject = self.study.subject
        fit, test = (sample_of(subject, part.rows) for part in (self.study.fit, self.study.test))
        return replace(self.study, fit=fit, test=test)

    @property
    def units(self) -> Array:
        """For each dimension. Powers of two, so that the way back is exact."""
        return np.asarray(2 ** np.round(np.log2(self.view.spread)))

    @cached_property
    def in_units(self) -> Sample:
        """The fit rows at their whole width, where no huge value can choose the fit's penalty."""
        return Sample(self.study.fit.rows, self.view.clipped(self.as_given.fit.states) / self.units)

    @cached_property
    def with_decoder(self) -> Study[DecodedVectors]:
        given, units = self.study.subject, self.units
        assert isinstance(given, DecodedVectors)
        vectors = replace(self.vectors, array=self.vectors.array / units)
        subject = DecodedVectors(vectors, lambda states: given.decode(states * units), given.target)
        test = sample_of(subject, self.study.test.rows)
        return Study(subject, self.in_units, test, self.study.rng, self.study.blocks)

    @property
    def is_large(self) -> bool:
        symbols = sum(len(row.symbols) for row in self.study.fit.rows)
        width = self.vectors.array.shape[1]
        return bool(width > WIDTH and symbols * width > MOST_NUMBERS_UNSKETCHED)

    def description_to_show(self, scheme: Assignment) -> Table | RoleFiller:
        """That of `discover fit` for a built-in scheme whose pairs are common enough for it."""
        pairs = len(self.study.fitted(Table(scheme)).counts.pair_roles)
        if not isinstance(scheme, str) or pairs > min(DENSE_PAIRS, len(self.study.fit.rows) / 2):
            return Table(scheme)
        plain = RoleFiller(scheme)
        has_overfitted = self.plain_r2(plain)[0] < self.plain_r2(RoleFiller(BAG))[0]
        return Table(scheme) if has_overfitted else plain

    def plain_r2(self, description: Description[Encoder]) -> tuple[float, float | None]:
        """Of the states as given: when choosing, and on the test rows if enough are left."""
        choosing, testing = self._plain_studies
        try:
            return float(r2(choosing, description)), float(r2(testing, description))
        except CannotTest:
            return float(r2(choosing, description)), None

    @cached_property
    def _plain_studies(self) -> tuple[Study[Subject], Study[Subject]]:
        given = self.as_given
        parts = [given.fit, sample_of(given.subject, self.choose.rows), given.test]
        if self.is_large:
            narrow = sketch(self.vectors.array.shape[1], WIDTH, np.random.default_rng(0))
            parts = [Sample(part.rows, part.states @ narrow) for part in parts]
        fit, choose_on, test = parts
        choosing = Study(given.subject, fit, choose_on, given.rng)
        return choosing, choosing.scoring(test)
