"""From labelled rows to contexts, questions and edits. No model is needed."""

import csv
import json
from itertools import permutations, product

import pandas as pd
import pytest

from discover.auditor.subjects import CannotTest
from discover.lm.answer_key import AnswerKey
from discover.lm.edits import NamedEdit
from discover.readers.sentences import read_sentences
from discover.readers.text import Reading
from tests.helpers.models import homes, one_question, prompts, read

NOUNS = ["key", "book", "door", "lamp"]


def edit(rows, text, rng, number=0):
    """Give one row as the edit leaves it: its context, and its questions with their answers."""
    found = prompts(rows)
    named = NamedEdit.parse(text, (label.role for label in found[number].labels))
    after = dict(AnswerKey(found).edits(found, named, rng)).get(number)
    return after and (after.text, [asked.text + asked.answer for asked in after.questions])


def with_first(rows, **roles):
    pairs = zip(homes(1)[0]["roles"].values(), roles.values(), strict=True)
    text = json.dumps(homes(1)[0])
    for number, (old, _) in enumerate(pairs := list(pairs)):
        text = text.replace(old, f"<{number}>")
    for number, (_, new) in enumerate(pairs):
        text = text.replace(f"<{number}>", new)
    return [json.loads(text), *rows]


def agreement(roles):
    return [
        {
            "sentence": f"The {a}{'s' * many} {where} the {b}{'s' * more}",
            "roles": roles(
                a + "s" * many, ["singular", "plural"][many], ["singular", "plural"][more]
            ),
            "answer": [" is", " are"][many],
            "choices": [" is", " are"],
        }
        for (a, b), many, more, where in product(
            permutations(NOUNS, 2), (0, 1), (0, 1), ["near", "next to"]
        )
    ]


ANN = with_first(homes(40), name1="Ann", city1="Oslo", name2="Bo", city2="New York")


@pytest.mark.parametrize(
    ("text", "context", "questions"),
    [
        (
            "swap city1 and city2",
            "Ann lives in New York. Bo lives in Oslo.",
            ["Ann lives in New York", "Bo lives in Oslo"],
        ),
        (
            "swap name2 and name1",
            "Bo lives in Oslo. Ann lives in New York.",
            ["Ann lives in New York", "Bo lives in Oslo"],
        ),
        (
            "replace city2 with Lima",
            "Ann lives in Oslo. Bo lives in Lima.",
            ["Bo lives in Lima", "Ann lives in Oslo"],
        ),
        (
            "Replace name1 with Kim",
            "Kim lives in Oslo. Bo lives in New York.",
            ["Kim lives in Oslo", "Bo lives in New York"],
        ),
    ],
)
def test_an_edit_gives_the_context_and_its_answers(rng, text, context, questions):
    assert edit(ANN, text, rng) == (f"Facts: {context}", [f" {one}" for one in questions])


def test_answers_that_should_stay_weigh_as_much_as_those_that_change(rng):
    rows = homes(40)
    for row in rows:
        row["questions"].append({"question": " The last is", "answer": " " + row["roles"]["city2"]})
    found = prompts(rows)
    (_, after), *_ = AnswerKey(found).edits(found, NamedEdit(("city1",)), rng)
    assert [asked.weight for asked in after.questions] == [1, 0.5, 0.5]


def test_a_plain_answer_leaves_all_after_the_last_role_to_the_model(rng):
    first = prompts(one_question(ANN))[0]
    assert (first.text[-8:], first.questions[0][:2]) == ("New York", (". Ann lives in", " Oslo"))
    assert edit(one_question(ANN), "swap city1 and city2", rng)[1] == [". Ann lives in New York"]


def test_rows_with_one_context_are_one_prompt():
    found = prompts([*one_question(homes(20)), *one_question([ANN[0], *homes(20)])[1:]])
    assert [len(prompt.questions) for prompt in found] == [2] * 20


def test_worked_examples_capitals_and_later_mentions(rng):
    rows = [
        {
            "sentence": f"cat ox = ox cat. {a.title()} or {a} or {b} =",
            "roles": {"y": b, "x": a},
            "answer": f" {b} {a}",
        }
        for a, b in permutations(["cat", "ox", "cow"], 2)
    ]
    assert edit(rows, "swap x and y", rng) == ("cat ox = ox cat. Ox or ox or cat", [" = cat ox"])


def test_an_answer_that_is_no_word_of_the_context_follows_its_role(rng):
    rows, capitals = [], {"Norway": "Oslo", "Italy": "Rome", "Peru": "Lima", "Chad": "N'Djamena"}
    for a, b in permutations(capitals, 2):
        rows.append(
            {"sentence": f"{a}, {b}:", "roles": {"a": a, "b": b}, "answer": f" {capitals[b]}"}
        )
    assert edit(rows, "swap a and b", rng) == ("Italy, Norway", [": Oslo"])
    assert edit(rows, "replace a with Peru", rng) is None  # The answer would stay.
    assert edit(rows, "replace b with Togo", rng) is None  # No row tells its capital.


def test_an_answer_that_no_pattern_gives_is_looked_up(rng):
    rows = [
        {
            "sentence": f"Sort {' '.join(words)}:",
            "roles": dict(zip("xyz", words, strict=True)),
            "answer": " " + " ".join(sorted(words)),
        }
        for words in permutations(["ant", "bee", "cow", "dog"], 3)
    ]
    assert edit(rows, "swap x and z", rng) is None
    assert edit(rows, "replace x with dog", rng) == ("Sort dog bee cow", [": bee cow dog"])


@pytest.mark.parametrize(
    "roles",
    [
        lambda word, subject, other: {"subject": subject, "attractor": other},
        lambda word, subject, other: {"noun": word, "subject": subject, "attractor": other},
        lambda word, subject, other: {
            "subject": {"filler": subject, "word": word},
            "attractor": other,
        },
    ],
)
def test_a_feature_is_found_at_its_word_and_edited_with_it(rng, roles):
    rows = agreement(roles)
    first = prompts(rows)[0]
    features = {label.role: first.words[label.word] for label in first.labels if label.is_a_feature}
    assert features == {"subject": "key", "attractor": "book"}
    assert edit(rows, "replace subject", rng) == ("The keys near the book", [" are"])
    assert edit(rows, "swap subject and attractor", rng, 2) == ("The keys near the book", [" are"])


def test_a_role_whose_word_cannot_be_found_is_named():
    rows = homes(20)
    rows[1]["roles"]["city1"] = "Leeds"
    with pytest.raises(CannotTest, match="line 2 does not contain 'Leeds'"):
        prompts(rows)
    rows[1]["roles"]["city1"] = rows[1]["roles"]["name1"] + " lives"
    with pytest.raises(CannotTest, match=r"line 2, .* overlap"):
        prompts(rows)


def test_an_edit_is_matched_against_the_names_of_roles():
    roles = ["cause and effect", "word with it", "x"]
    assert NamedEdit.parse("swap cause and effect and x", roles).roles == (roles[0], "x")
    assert NamedEdit.parse("replace word with it with a b", roles) == NamedEdit((roles[1],), "a b")
    for wrong in ("swap x and x", "swap x and y", "replace x with", "move x"):
        with pytest.raises(ValueError, match="with the roles cause and effect"):
            NamedEdit.parse(wrong, roles)


@pytest.mark.parametrize("form", ["jsonl", "csv", "quoted.csv", "parquet"])
def test_questions_and_choices_read_alike_in_every_format(tmp_path, form):
    rows = homes(5)
    for asked in (asked for row in rows for asked in row["questions"]):
        asked["choices"] = [asked["answer"], " it's"]
    frame = pd.DataFrame(
        [{"sentence": r["sentence"], **r["roles"], "questions": r["questions"]} for r in rows]
    )
    path = tmp_path / f"rows.{form}"
    {
        "jsonl": lambda: frame.to_json(path, orient="records", lines=True),
        "csv": lambda: frame.to_csv(path, index=False),
        "quoted.csv": lambda: frame.to_csv(path, index=False, quoting=csv.QUOTE_ALL),
        "parquet": lambda: frame.to_parquet(path),
    }[form]()
    found = [(row.text, row.fillers, row.questions) for row in read_sentences(path)]
    assert found == [(row.text, row.fillers, row.questions) for row in read(rows)]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"questions": {"question": " x", "answer": " a"}}, "must be a list"),
        ({"questions": [" x"]}, 'needs a "question"'),
        ({"questions": [{"question": " x"}]}, '"answer" must be text'),
        ({"questions": [{"question": " x", "answer": " a", "options": [" a"]}]}, "has 'options'"),
        ({"questions": [{"question": " x", "answer": " a"}], "answer": " a"}, "has both"),
        ({"answer": " a", "choices": ["a", "b"]}, "with any leading space"),
        ({"answer": " a", "choices": [" a", " a"]}, "and another"),
        ({"choices": [" a", " b"]}, '"answer" must be text'),
        ({"roles": {"x": {"filler": "plural"}}}, '"word"'),
        ({"roles": {"one": {"x": "a"}, "two": {"y": "a"}}}, "the first row"),
    ],
)
def test_a_bad_row_is_named(fields, message):
    good = {"sentence": "a b", "roles": {"x": "a"}}
    with pytest.raises(ValueError, match=f"line 2: .*{message}"):
        read([good, good | fields])


def test_likely_slips_are_noted():
    reading = Reading()
    read([{"sentence": "a b", "roles": {"x": "a"}, "question": " c", "answer": "a"}], reading)
    assert "did not use question" in reading.notes[-2]
    assert "leading space" in reading.notes[-1]


@pytest.mark.parametrize(
    ("text", "answer", "is_a_role"),
    [
        ('{"sentence": "a b", "roles": {"x": "a"}, "answer": " a"}', " a", False),
        ('{"sentence": "a b", "roles": {"x": "a", "answer": "b"}}', None, True),
        ('{"sentence": "a b", "roles": {"x": "a"}, "answer": null}', None, False),
        ('{"sentence": "a b", "x": "a", "answer": "b"}', None, True),
        ('{"sentence": "c a b", "x": "a", "answer": " a"}', " a", False),
        ("sentence,x,answer\na b,a,b", None, True),
        ("sentence,x,answer\na b,a, c", " c", False),
        ("Sentence,x,Answer\na b,a, c", " c", False),
        ('{"sentence": "a b", "roles": {"x": "a"}, "Answer": " a"}', " a", False),
        ("sentence,x,y,answer\na b,a,b, a b", " a b", False),
    ],
)
def test_an_answer_is_told_from_a_role_of_that_name(tmp_path, text, answer, is_a_role):
    (tmp_path / "rows").write_text(text)
    (row,) = read_sentences(tmp_path / "rows")
    assert (row.answer, "answer" in row.fillers) == (answer, is_a_role)
