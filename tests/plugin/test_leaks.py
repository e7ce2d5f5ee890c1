"""A report is safe to publish: it holds no secret and no local path."""

import subprocess
import sys

import pytest

SECRET = "sk-live-4f9a7c"


@pytest.fixture(autouse=True)
def _secret(monkeypatch):
    monkeypatch.setenv("API_KEY", SECRET)


def files_with(text, folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert len(files) >= 5
    return [file.name for file in files if str(text).encode() in file.read_bytes()]


def claim_over(values, names="model", more=""):
    return f"""
import dataclasses, pathlib, numpy as np
KEY = os.environ["API_KEY"]

@dataclasses.dataclass
class Client:
    key: str

@pytest.mark.claim("c", "It wins")
@pytest.mark.parametrize({names!r}, {values}{more})
def test_c({names}, evidence):
    evidence.greater([1, 2, 3, 4, 5], 0)
"""


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (claim_over("[pytest.param(KEY, id='m1')]"), {"model": "m1"}),
        (claim_over("[pytest.param({'key': KEY}, id='m1')]"), {"model": "m1"}),
        (claim_over("[KEY]", more=", ids=['m1']"), {"model": "m1"}),
        (claim_over("[KEY]", more=", ids=lambda key: 'm1'"), {"model": "m1"}),
        (claim_over("[{'key': KEY}]"), {"model": "model0"}),
        (claim_over("[Client(KEY)]"), {"model": "model0"}),
        (claim_over("[('gpt', [KEY])]", "name, keys"), {"name": "gpt", "keys": "keys0"}),
        (claim_over("[pytest.param('gpt', KEY, id='m1')]", "name, key"), {"name": "m1"}),
        (claim_over("[(0.5, 'né-1', None)]", "x, y, z"), {"x": 0.5, "y": "né-1", "z": None}),
        (claim_over("np.arange(7, 8)"), {"model": 7}),
    ],
)
def test_a_parameter_shows_no_more_than_its_id(project, source, shown):
    project.write(source)
    assert project.run().ret == 0
    assert project.results["claims"][0]["cells"][0]["params"] == shown
    assert files_with(SECRET, project.folder) == []


FAILING = """
import subprocess, sys
@pytest.fixture
def client():
    {setup}

@pytest.mark.claim("c", "It wins")
def test_c(client, evidence):
    {call}

{module}
"""
CRASH = (
    "subprocess.run([sys.executable, '-c', '1/0', '--api-key', os.environ['API_KEY']], check=True)"
)
METRIC = "evidence.greater(range(9), 0, over='items', metric=lambda _: int(os.environ['API_KEY']))"


@pytest.mark.parametrize(
    ("place", "code", "kind", "line"),
    [
        ("call", "assert 'X' in {'key': os.environ['API_KEY']}.values()", "AssertionError", 10),
        ("call", CRASH, "CalledProcessError", 10),
        ("call", METRIC, "ValueError", 10),
        ("call", "pytest.fail(os.environ['API_KEY'])", "Failed", 10),
        ("setup", CRASH, "CalledProcessError", 6),
        ("module", CRASH, "CalledProcessError", 12),
    ],
)
def test_a_foreign_error_goes_by_its_type_and_place(project, place, code, kind, line):
    project.write(
        FAILING.format(**dict.fromkeys(["setup", "call", "module"], "pass") | {place: code})
    )
    assert SECRET in project.run().stdout.str()
    assert files_with(SECRET, project.folder) == []
    assert "verdicts.json" in files_with(f"{kind} in test_claims.py, line {line}", project.folder)


def test_our_own_errors_are_shown_in_full(project):
    call = "evidence.no_worse([1, 2, 3, 4, 5], 0, 1)"
    project.write(FAILING.format(setup="pass", call=call, module=""))
    project.run()
    assert "summary.md" in files_with("which way is worse", project.folder)


@pytest.mark.parametrize(
    "call",
    [
        "evidence.greater([1, 2, 3, 4, ERROR], 0)",
        "evidence.greater([{'error': ERROR}] * 5, 0)",
        "evidence.greater(ERROR, 0)",
        "evidence.greater([1, ERROR], 0, over='items')",
        "evidence.values('v', {'x': ERROR})",
        "evidence.require(ERROR)",
    ],
)
def test_our_own_errors_do_not_quote_what_stands_in_for_a_score(project, call):
    module = "ERROR = '401: ' + os.environ['API_KEY']"
    project.write(FAILING.format(setup="pass", call=call, module=module))
    project.run()
    assert (project.verdicts, files_with(SECRET, project.folder)) == ({"c": "error"}, [])


def test_another_plugins_setting_is_not_in_the_rerun_command(project):
    project.write(claim_over("[1]"))
    project.pytester.makeconftest("def pytest_addoption(parser): parser.addini('token', '')")
    project.run("-o", f"token={SECRET}")
    assert "-o token=VALUE" in project.results["claims"][0]["rerun"]
    assert files_with(SECRET, project.folder) == []


PATHS = """
import pathlib
HERE = pathlib.Path(__file__).parent
@pytest.mark.claim("c", "It wins", scope=f"Run on {{HERE / 'data'}}, by /v1/chat")
@pytest.mark.parametrize("model", [HERE / "models/a", str(HERE / "b"), pathlib.Path({!r})])
def test_c(model, evidence):
    evidence.covers(model)
    evidence.table("Files", [{{"file": model}}])
    evidence.greater([1, 2, 3, 4, 5], 0)
"""


def test_paths_are_from_the_projects_root_or_their_last_name(project, tmp_path):
    project.write(PATHS.format(str(tmp_path / "elsewhere")))
    project.pytester.makeini("[pytest]")
    project.folder = tmp_path / "out"
    assert project.run(f"--claims-report={project.folder}", project.pytester.path).ret == 0
    (claim,) = project.results["claims"]
    assert [cell["params"]["model"] for cell in claim["cells"]] == ["models/a", "b", "elsewhere"]
    assert claim["scope"] == "Run on data, by /v1/chat"
    for local in (tmp_path.parent, project.pytester.path, sys.prefix):
        assert files_with(local, project.folder) == []


@pytest.mark.parametrize("form", ["{}", "sqlite:///{}"])
def test_files_with_one_name_are_told_apart_without_their_folders(project, tmp_path, form):
    files = [form.format(tmp_path / run / "best.pt") for run in "ab"]
    project.write(claim_over([(0.1, file) for file in files], "rate, model"))
    project.run()
    first, second = (cell["params"] for cell in project.results["claims"][0]["cells"])
    assert (first != second, files_with(tmp_path, project.folder)) == (True, [])


@pytest.mark.slow
def test_an_audit_of_files_names_no_folder(tmp_path, rng):
    rows = rng.integers(4, size=(100, 3))
    lines = (f"{' '.join(map(str, row))}\t{' '.join(map(str, row * 0.5))}\n" for row in rows)
    (tmp_path / "states.tsv").write_text("".join(lines))
    (tmp_path / "own.roles").write_text("a b c\n" * 100)
    files = [tmp_path / "states.tsv", "--roles", tmp_path / "own.roles", "--out", tmp_path / "out"]
    command = [sys.executable, "-m", "discover", "audit", *files, "--claims", "symbols-matter"]
    subprocess.run(command, check=True, capture_output=True)
    assert files_with(tmp_path, tmp_path / "out") == []


def test_control_characters_and_mentions_are_text(project):
    title = "a\0b \x1b[31m @octocat me@example.org"
    project.write(claim_over("[1]").replace('"It wins"', f"{title!r}, title={title!r}"))
    terminal = project.run().stdout.str()
    summary = (project.folder / "summary.md").read_text(encoding="utf-8")
    for text in (terminal, project.page, summary):
        assert not {"\0", "\x1b"} & set(text)
    assert r"a\x00b \x1b[31m" in project.page
    assert ("@octocat" in summary, "me@example.org" in summary) == (False, True)
    assert project.results["claims"][0]["title"] == title
