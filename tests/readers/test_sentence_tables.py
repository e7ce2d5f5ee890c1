"""A table of sentences has one reading, in every format, or is refused with its cause."""

import string

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from discover.readers.sentences import read_sentences
from discover.readers.text import Reading
from tests.helpers.file_formats import assert_all_are, readings


def sentences(path):
    return [(one.text, one.fillers, one.answer) for one in read_sentences(path)]


ENDS = st.text(' \n",;.\\' + string.digits, max_size=3)
WORDS = st.sampled_from(["cook", "None", "NA", "Zoë", "007", "12345678"])


@pytest.mark.slow
@given(
    st.lists(
        st.tuples(ENDS, WORDS, st.sampled_from([None, 12345678, 7]), ENDS, WORDS, ENDS),
        min_size=2,
        max_size=5,
    )
)
def test_drawn_tables_of_sentences_read_alike(tmp_path_factory, rows):
    expected = [
        (
            f"{before}The {word} saw {number or 'it'} go{after}",
            {"subject": word} | ({"object": str(number)} if number else {}),
            f" {answer}{end}",
        )
        for before, word, number, after, answer, end in rows
    ]
    texts, _, answers = zip(*expected, strict=True)
    subjects, objects = ([row[place] for row in rows] for place in (1, 2))
    frame = pd.DataFrame(
        {"sentence": texts, "subject": subjects, "object": objects, "answer": answers}
    )
    assert_all_are(readings(frame, tmp_path_factory.mktemp("table"), sentences), expected)


@pytest.mark.parametrize(
    ("end", "answers", "read_as"),
    [
        (" in", None, [None, None]),
        (" in", [" Rome", " None"], [" Rome", " None"]),
        (" in ", [3, 4], ["3", "4"]),
        (" in", ["side", " Rome"], ["side", " Rome"]),
        (" in", [".", "!"], [".", "!"]),
        (":\n", ["Rome\n", "Lima\n"], ["Rome\n", "Lima\n"]),
    ],
)
def test_answers(tmp_path, end, answers, read_as):
    texts = [f"Ann lives{end}", f"Bo lives{end}"]
    frame = pd.DataFrame({"sentence": texts, "who": ["Ann", "Bo"]})
    frame = frame.assign(answer=answers) if answers else frame
    expected = list(zip(texts, [{"who": "Ann"}, {"who": "Bo"}], read_as, strict=True))
    assert_all_are(readings(frame, tmp_path, sentences), expected)


@pytest.mark.parametrize("answers", [["ik", "ik"], ["Ann", "Bo"], [3, 4], [" in", "NA"]])
def test_an_answer_that_may_lack_its_space_or_be_a_gap_is_refused(tmp_path, answers):
    texts = ["Ann flew to Reykjav", "Bo flew to Reykjav"]
    frame = pd.DataFrame({"sentence": texts, "who": ["Ann", "Bo"], "answer": answers})
    for cause in readings(frame, tmp_path, sentences).values():
        assert "may lack its leading space" in cause


def test_a_column_that_copies_a_role_is_refused(tmp_path):
    frame = pd.DataFrame([{"sentence": "Ann saw Bo.", "who": "Ann", "whom": "Bo", "target": "Bo"}])
    for cause in readings(frame, tmp_path, sentences).values():
        assert "whom and target are one mention" in cause


def test_a_column_of_categories_is_a_role_only_if_the_user_says_so(tmp_path):
    texts, kinds = ["Ann fed a cat.", "Bo fed a dog."], ["cats", "dogs"]
    frame = pd.DataFrame({"sentence": texts, "who": ["Ann", "Bo"], "category": kinds})
    expected = [(texts[0], {"who": "Ann"}, None), (texts[1], {"who": "Bo"}, None)]
    assert_all_are(readings(frame, tmp_path, sentences), expected)
    first, _ = read_sentences(tmp_path / "t.csv", Reading(role_columns="who,category"))
    assert first.fillers == {"who": "Ann", "category": "cats"}


def test_a_column_of_roles(tmp_path):
    frame = pd.DataFrame([{"sentence": "Ann is", "roles": {"who": "Ann"}, "answer": "n't"}])
    assert_all_are(readings(frame, tmp_path, sentences), [("Ann is", {"who": "Ann"}, "n't")])


def test_a_table_that_was_typed_with_padding(tmp_path):
    (tmp_path / "s.csv").write_text('who , sentence , answer\nAnn , "Ann, then" , " ran" \n')
    assert sentences(tmp_path / "s.csv") == [("Ann, then", {"who": "Ann"}, " ran")]


def test_a_second_space_after_each_comma_is_the_answers_own(tmp_path):
    (tmp_path / "s.csv").write_text("sentence, who, answer\nSo Ann Lee, Ann Lee,  ran\n")
    assert sentences(tmp_path / "s.csv") == [("So Ann Lee", {"who": "Ann Lee"}, " ran")]


def test_a_space_at_the_end_is_kept_and_pointed_out(tmp_path):
    (tmp_path / "s.csv").write_text("sentence,who\nAnn ran ,Ann\n")
    reading = Reading()
    assert read_sentences(tmp_path / "s.csv", reading)[0].text == "Ann ran "
    assert "line 2: a text has a space at one end" in reading.notes[-1]


def test_spans_and_choices_as_numpy_prints_them(tmp_path):
    def read(path):
        (row,) = read_sentences(path, Reading(role_columns="who"))
        return row.fillers, row.choices

    row = {"sentence": "Oh Ann", "who": np.array([3, 6]), "answer": " is"}
    frame = pd.DataFrame([row | {"choices": np.array([" is", " are"])}])
    assert_all_are(readings(frame, tmp_path, read), ({"who": "Ann"}, [" is", " are"]))


def test_a_question_is_not_dropped_from_beside_its_answer(tmp_path):
    row = {"sentence": "Ann is in Rome.", "who": "Ann", "question": " Ann is in", "answer": " Rome"}
    for cause in readings(pd.DataFrame([row]), tmp_path, sentences).values():
        assert 'never read this "question"' in cause


def test_a_question_that_the_sentence_holds_may_stay_as_a_column(tmp_path):
    text, roles = "Question: Where is Ann? Answer:", {"who": "Ann"}
    row = {"sentence": text, "roles": roles, "question": "Where is Ann?", "answer": " Rome"}
    assert_all_are(readings(pd.DataFrame([row]), tmp_path, sentences), [(text, roles, " Rome")])


def test_accents_that_are_stored_apart_do_not_hide_a_role(tmp_path):
    (tmp_path / "s.csv").write_bytes("sentence,who,whom\nZoe\u0308 saw Bo.,Zoe\u0308,Bo\n".encode())
    assert sentences(tmp_path / "s.csv") == [("Zoë saw Bo.", {"who": "Zoë", "whom": "Bo"}, None)]


@pytest.mark.parametrize("roles", [{"who": "Ann"}, {"roles": {"who": "Ann"}}])
def test_a_misspelt_role_is_refused(tmp_path, roles):
    pd.DataFrame([{"sentence": "Ann ran."} | roles]).to_csv(tmp_path / "s.csv")
    with pytest.raises(ValueError, match="has no 'whm', but who"):
        read_sentences(tmp_path / "s.csv", Reading(role_columns="who,whm"))
