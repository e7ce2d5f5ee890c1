"""How wide a table must be to split no word. In less room, the style sheet stacks its rows."""

import re
from itertools import zip_longest

from markupsafe import Markup

# In the width of a digit
STEP, WIDEST = 8, 160
PADDING = 2.2
LETTER = 0.95  # A table's letters are smaller than the page's, and some are wider than a digit.
CELL = re.compile(r"<t[hd]\b(?![^>]*colspan)[^>]*>(.*?)</t[hd]>", re.DOTALL)


def least_width(table: str) -> int:
    """Return a multiple of `STEP`, up to `WIDEST`, which no page has room for."""
    rows = [list(map(_longest_word, CELL.findall(row))) for row in table.split("</tr>")]
    columns = zip_longest(*rows, fillvalue=0)
    width = sum(LETTER * max(column) + PADDING for column in columns)
    return min(WIDEST, STEP * -int(-width // STEP))


def _longest_word(cell: str) -> int:
    words = Markup(re.sub("<[^>]*>", " ", cell)).unescape().split()
    return max(map(len, words), default=0)
