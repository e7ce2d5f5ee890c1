"""The six tasks' generators, and each claim about them on planted models."""

import re
import subprocess
import sys
from functools import cache
from importlib import import_module
from types import SimpleNamespace

import pytest

from discover import Evidence
from discover.stats.evidence import judge
from discover.study.threads import one_thread
from tests.helpers.files import ROOT

UNDECIDED = ("inconclusive", True, 0.1)
MOVED = {"moved": "phrase"}


@pytest.fixture(scope="module")
def suite():
    with pytest.MonkeyPatch.context() as patch, one_thread():
        patch.syspath_prepend(ROOT / "examples/paper_lm")
        names = ("grammar", "formal", "tasks", "planted", "lab", "test_tasks")
        modules = SimpleNamespace(**{name: import_module(name) for name in names})
        # The labs share their planted models, so that each is measured once.
        patch.setattr(
            modules.lab.Lab, "planted", staticmethod(_once(modules.lab.Lab(object, 1000)))
        )
        yield modules


def _once(lab):
    return cache(lab.planted)


def judged(suite, claim, kind, task="passive", **params):
    evidence, lab = Evidence([1000]), suite.lab.Lab(getattr(suite.planted, kind), 1000)
    getattr(suite.test_tasks, f"test_{claim}")(task=task, lab=lab, evidence=evidence, **params)
    return judge(evidence)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "true_of", "false_of", "params"),
    [
        ("substitution", "Summariser", "Memoriser", {}),
        ("roles", "Tagger", "OrderReader", {}),
        ("replacements", "Summariser", "Memoriser", {}),
        ("moves", "Summariser", "Memoriser", {"moved": "adjective"}),
        ("moves", "Tagger", "Memoriser", MOVED),
        ("local_replacements", "Tagger", "Summariser", {}),
        ("local_moves", "Summariser", "Tagger", MOVED),
        ("withheld_pairs", "Tagger", "PairTable", {}),
        ("substitution", "Summariser", "Memoriser", {"task": "syllogism"}),
        ("replacements", "Summariser", "Memoriser", {"task": "code"}),
        ("withheld_pairs", "Tagger", "PairTable", {"task": "arithmetic"}),
    ],
)
def test_each_claim_can_be_won_and_lost(suite, claim, true_of, false_of, params):
    won = judged(suite, claim, true_of, **params)
    assert won.verdict == "supported", (won.reason, won.a)
    assert [one.passes for one in won.impostors] == [one.admitted for one in won.impostors]
    if any(one.admitted for one in won.impostors):
        marks = getattr(suite.test_tasks, f"test_{claim}").pytestmark
        assert re.search("table|without roles", marks[-1].kwargs["title"])
    lost = judged(suite, claim, false_of, **params)
    # 48 contexts cannot always rule out a gain as small as 0.1.
    assert lost.verdict == "refuted" or (lost.verdict, lost.effect < 0.1, lost.margin) == UNDECIDED


@pytest.mark.slow
def test_a_model_that_cannot_do_a_task_is_void_and_the_report_says_so(tmp_path):
    transformers = pytest.importorskip("transformers", reason="needs the extra `lm`")
    transformers.GPT2LMHeadModel(
        transformers.GPT2Config(n_embd=8, n_layer=2, n_head=1)
    ).save_pretrained(tmp_path)
    try:
        transformers.AutoTokenizer.from_pretrained("openai-community/gpt2").save_pretrained(
            tmp_path
        )
    except OSError as error:
        pytest.skip(str(error))
    options = ["-o", f"model={tmp_path}", f"--claims-report={tmp_path}/report", "-k", "tense"]
    command = [sys.executable, "-m", "pytest", ROOT / "examples/paper_lm", *options]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    stored = (tmp_path / "report/verdicts.json").read_text()
    assert stored.count('"verdict":"void"') + stored.count('"verdict": "void"') >= 9
    page = (tmp_path / "report/index.html").read_text()
    assert f"({tmp_path.name}) must be able to do the task" in page
    assert "-o model=VALUE" in page  # In the command to run it again


def test_the_answers_are_the_grammars(suite):
    grammar = suite.grammar
    roles = {
        "subject.adjective": "old",
        "subject.noun": "judges",
        "subject.clause.pronoun": "who",
        "subject.clause.subject.noun": "pilot",
        "subject.clause.verb": "called",
        "verb": "helped",
        "object.noun": "doctor",
        "object.phrase.preposition": "near",
        "object.phrase.noun": "farmer",
    }
    subject, other = "old judges who the pilot", "doctor near the farmer"
    assert grammar.statement(roles) == f"The {subject} called helped the {other}."
    assert grammar.passive(roles) == f"The {other} was helped by the {subject} called."
    assert grammar.present(roles) == f"The {subject} calls help the {other}."
    modal = {"subject.noun": "judge", "modal": "can", "verb": "help", "object.noun": "pilot"}
    assert grammar.question(modal) == "Can the judge help the pilot?"


def test_the_answers_are_pythons(suite, capsys):
    code, arithmetic = suite.tasks.TASKS["code"], suite.tasks.TASKS["arithmetic"]
    for roles in code.inputs(1000):
        exec(f"{code.header}\n{code.text(roles)}", {})
        assert capsys.readouterr().out == f"{code.answer(roles)}\n"
    for roles in arithmetic.inputs(1000):
        assert f"{eval(arithmetic.text(roles))}." == arithmetic.answer(roles)


def test_no_input_comes_twice_or_is_a_worked_example(suite):
    for task in suite.tasks.TASKS.values():
        sentences = [row["sentence"] for row in task.rows(1000)]
        assert len(set(sentences)) == task.size
        assert all(text.count(text.rpartition("\n\n")[2]) == 1 for text in sentences)
