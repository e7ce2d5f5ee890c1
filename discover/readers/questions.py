"""The questions that a row asks of its sentence, and the choices of answer."""

import ast
import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from discover.readers.printed import QUOTED
from discover.readers.text import composed
from discover.runs.plain import plain

FIELDS = ("question", "answer", "choices")


class Question(NamedTuple):
    text: str  # It follows the context as it is, and may be empty.
    answer: str
    choices: tuple[str, ...] = ()  # The answer is one of them. Without any, every text competes.
    weight: float = 1.0  # Among its context's questions


def literal(value: Any) -> Any:
    """Give a field's list or dict, which a CSV holds as text. Any other value stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
        if re.fullmatch(rf"\[(?:(?:{QUOTED})\s*)+\]", value):  # numpy prints no commas.
            return list(map(ast.literal_eval, re.findall(QUOTED, value)))
        try:
            return ast.literal_eval(value.strip())
        except (SyntaxError, TypeError, ValueError, RecursionError):
            raise ValueError(f"cannot read {value!r:.60} as a list or a dict") from None
    return plain(value)


def checked(text: Any, answer: Any, choices: Any) -> Question:
    if not isinstance(text, str):
        raise ValueError(f'a "question" must be text, as " Ann lives in"; not {text!r:.40}')
    if not (isinstance(answer, str) and answer):
        raise ValueError(f'the "answer" must be text, as " Rome"; not {answer!r:.40}')
    if choices is None:
        return Question(composed(text), composed(answer))
    if not isinstance(choices, list) or not all(isinstance(one, str) and one for one in choices):
        raise ValueError(
            f'"choices" must be a list of texts, as [" is", " are"]; not {choices!r:.60}'
        )
    distinct = tuple(dict.fromkeys(map(composed, choices)))
    if composed(answer) not in distinct or len(distinct) < 2:
        raise ValueError(
            f"the choices {choices!r:.80} must have the answer {answer!r:.40}, with any leading "
            "space, and another"
        )
    return Question(composed(text), composed(answer), distinct)


def questions_of(given: Any) -> tuple[Question, ...]:
    if not isinstance(given, list):
        raise ValueError(f'"questions" must be a list, not {given!r:.40}')
    for one in given:
        if not isinstance(one, dict):
            raise ValueError(f'each of "questions" needs a "question" and an "answer": {one!r:.40}')
        for unknown in (name for name in one if name not in FIELDS and one[name] is not None):
            raise ValueError(f"a question has {unknown!r}, and may have only {', '.join(FIELDS)}")
    return tuple(checked(*map(one.get, FIELDS)) for one in given)
