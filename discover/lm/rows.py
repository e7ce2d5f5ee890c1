"""An audit's sentences, with all that can be checked before a model is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass

from discover.auditor.analyses.estimators import GIVEN
from discover.auditor.audit import check_names
from discover.lm.contexts import locators_of
from discover.lm.edits import NamedEdit
from discover.lm.places import Locator, where_features_stand
from discover.lm.readout import Pool, Readout
from discover.readers.sentences import Labelled
from discover.readers.words import Span

WORD_ORDER = "word order"
MOST_EDITS = 3  # The page has room for so many maps.


@dataclass(frozen=True)
class Rows:
    sentences: Sequence[Labelled]
    names: list[str]  # Of the hypotheses. The claims are about the first.
    locators: list[Locator]
    readout: Readout
    where: int | list[Span] | Pool
    edits: list[NamedEdit]
    notes: list[str]
    inferred: list[str]  # Those of the notes that the first screen needs

    @classmethod
    def of(
        cls, sentences: Sequence[Labelled], readout: Readout, edits: Sequence[str], notes: list[str]
    ) -> "Rows":
        """It adds to `notes` what it infers."""
        if all(len(sentence.fillers) < 2 for sentence in sentences):
            raise ValueError("no sentence has two roles, so there is no binding to audit")
        names = [one.hypothesis or GIVEN for one in sentences[0].hypotheses]
        check_names([*names, WORD_ORDER])
        locators = locators_of(sentences)
        inferred: list[str] = []
        for number, locator in enumerate(locators):
            inferred += where_features_stand(locator, [row.hypotheses[number] for row in sentences])
        notes += inferred
        roles = {role: None for row in sentences for one in row.hypotheses for role in one.fillers}
        named = list(dict.fromkeys(NamedEdit.parse(edit, roles) for edit in edits))
        where = readout.in_sentences(sentences, locators[0])
        rows = cls(sentences, names, locators, readout, where, named, notes, inferred)
        if named and not rows.has_answers:
            raise ValueError('an edit is scored by its answers: give the rows "questions"')
        if len(named) > MOST_EDITS:
            raise ValueError(f"there are {len(named)} edits, and the limit is {MOST_EDITS} a run")
        return rows

    @property
    def has_answers(self) -> bool:
        return any(sentence.asked for sentence in self.sentences)
