"""What the commands that read files share."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields
from typing import TextIO

from discover.auditor.attachments import MAX_NOTES
from discover.readers.text import Reading
from discover.tpr.roles import ALIASES, SCHEMES


def reading_of(arguments: Namespace) -> Reading:
    names = {field.name for field in fields(Reading)}
    return Reading(**{name: value for name, value in vars(arguments).items() if name in names})


def say(notes: Sequence[str], stream: TextIO | None = None) -> None:
    """Print how the files were read. Of many notes the last are kept, which matter most."""
    for note in notes[-MAX_NOTES:]:
        print(f"discover: note: {note}", file=stream, flush=True)


def is_a_scheme(roles: object) -> bool:
    return str(roles).lower() in (*SCHEMES, *ALIASES)
