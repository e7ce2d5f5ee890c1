"""Where in a sentence the state is read."""

import pytest

from discover.lm.locating import Locator
from discover.lm.rows import Readout
from discover.readers.sentences import Labelled


def test_the_word_of_a_role_is_found_or_the_doubt_is_named():
    def span(text, word, **spans):
        other = Labelled(2, "Another word.", {"subject": "word"})
        rows = [Labelled(1, text, {"subject": word}, spans=spans), other]
        return Readout("subject").in_sentences(rows, Locator.of(rows))[0]

    assert span("医生帮助了律师。", "律师") == (5, 7)
    assert span("The cook saw the cook.", "cook", subject=(4, 8)) == (4, 8)
    with pytest.raises(ValueError, match=r"line 1 has 'cook' 2 times.*\[4, 8\]"):
        span("The cook saw the cook.", "cook")
    with pytest.raises(ValueError, match="does not contain the word 'cat'"):
        span("A catalogue.", "cat")
