"""A table of sentences with a column for each role, as rows that hold their roles apart."""

import re
from collections import Counter
from typing import Any

from discover.readers.columns import INDEX_NAME
from discover.readers.text import Reading, composed
from discover.readers.words import LETTER, occurrences

Records = dict[int, dict[str, Any]]  # By line
ABSENT = re.compile(r"#?N/?A|<NA>|nan|null|none|-|", re.IGNORECASE)
NO_ANSWER = re.compile(r"#?N/?A|<NA>|NaN|nan|NULL")
# Of a sentence's last letter and its answer's first: a space may be missing between them.
NEW_WORD = re.compile(rf"""[^\s(\[{{“‘](?:{LETTER}|[$#<(\[“+-])""")


def filler_of(value: Any, text: str) -> str | None:
    """A field such as NA means that the role is absent, unless the sentence has that word."""
    word = "" if value is None else composed(str(value)).strip()
    # pandas makes floats of whole numbers where their column has a gap.
    word = word if word in text else re.sub(r"^(-?\d+)\.0$", r"\1", word)
    return None if ABSENT.fullmatch(word) and word not in re.findall(r"[\w/-]+", text) else word


def _share_in_the_text(name: str, rows: Records) -> float:
    found = []
    for row in rows.values():
        text = composed(row["sentence"])
        if word := filler_of(row.get(name), text):
            found.append(word != text and bool(occurrences(word, text, in_any_case=True)))
    return sum(found) / max(len(found), 1)


def _answer_is_a_role(rows: Records, roles: list[str]) -> bool:
    """It is always a word of the sentence, with no leading space, and never another role's."""
    return _share_in_the_text("answer", rows) == 1 and not any(
        str(row.get("answer"))[:1].isspace()
        or row.get("choices")
        or {*str(row.get("answer")).split()} & {w for r in roles for w in str(row.get(r)).split()}
        for row in rows.values()
    )


def _refuse_copies(roles: list[str], rows: Records, source: object) -> None:
    """A column of targets or lemmas may repeat a role's word, which would then count twice."""
    for line, row in rows.items():
        text = composed(row["sentence"])
        words = {role: (filler_of(row.get(role), text) or "").lower() for role in roles}
        for word, count in Counter(filter(None, words.values())).items():
            if count > 1 and 0 < len(occurrences(word, text, in_any_case=True)) < count:
                takers = " and ".join(role for role in roles if words[role] == word)
                raise ValueError(
                    f"{source}, line {line}: {takers} are one mention of {word!r}, so one of them "
                    "may be no role. Name the roles with --role-columns"
                )


def _check_answers(answers: dict[int, str], rows: Records, source: object) -> None:
    """A spreadsheet may have stripped the space from every one of them."""
    are_bare = not any(answer[0].isspace() for answer in answers.values())
    for line, answer in answers.items():
        begins_a_word = NEW_WORD.match(rows[line]["sentence"][-1] + answer)
        if NO_ANSWER.fullmatch(answer) or (are_bare and begins_a_word):
            raise ValueError(
                f"{source}, line {line}: the answer {answer!r} may lack its leading space. Write "
                f'" {answer}", or leave it empty if there is none. To join it as it is, give the '
                'roles in one field, "roles". If it is a role itself, name it in --role-columns'
            )


def with_roles_apart(rows: Records, source: object, reading: Reading) -> Records:
    """The roles are the columns that the user names, or else those of the sentences' own words."""
    names = [*dict.fromkeys(name for row in rows.values() for name in row if name != "sentence")]
    roles = reading.roles_among(names, source)
    if not roles:
        free = (name for name in names if not INDEX_NAME.fullmatch(name))
        roles = [name for name in free if _share_in_the_text(name, rows) >= 0.5]
        others = [name for name in roles if name not in ("question", "answer")]
        roles = others if "answer" in names and not _answer_is_a_role(rows, others) else roles
        _refuse_copies(roles, rows, source)
    given = {line: row.get("answer") for line, row in rows.items() if "answer" not in roles}
    answers = {line: str(answer) for line, answer in given.items() if answer not in (None, "")}
    _check_answers(answers, rows, source)
    reading.notes.append(
        f"{source}: roles from {', '.join(roles)}. To choose other columns, give --role-columns"
    )
    return {
        line: {name: value for name, value in row.items() if name not in roles}
        | {"roles": {name: row.get(name) for name in roles}, "answer": answers.get(line)}
        for line, row in rows.items()
    }
