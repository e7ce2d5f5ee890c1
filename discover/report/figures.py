"""Draw a page's figures, and keep each as an SVG and a PDF file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from textwrap import shorten

from markupsafe import Markup
from matplotlib.figure import Figure

from discover.report import idea, svg
from discover.report.contrasts import Contrast
from discover.report.exhibit_plots import curve_caption, curve_plot, map_plot, points_plot
from discover.report.joining import Grid
from discover.report.parts_plot import bars_plot, description, parts_plot
from discover.report.plots import comparison_plot
from discover.report.sizes import size_of
from discover.stats.cases import Curve, Points
from discover.stats.results import Claim, Parts

CASES_PER_FIGURE = 12  # So that one fits on a page
MADE_OF = "What the states are made of"


@dataclass(frozen=True)
class Drawn:
    svg: Markup
    stem: str  # Of its two files, if it has any


class Figures:
    """What the first screen repeats from a claim's card is drawn `again`, without files."""

    curve_caption = staticmethod(curve_caption)

    def __init__(self, prefix: str, progress: Callable[[], object]) -> None:
        self.files: dict[str, bytes] = {}
        self._prefix = prefix
        self._progress = progress

    def comparisons(
        self, claim: Claim, contrast: Contrast, unit: str, again: bool = False
    ) -> list[Drawn]:
        cases, name = (
            contrast.cases,
            f"{_words(claim.id)}.{_words(contrast.first.scale or 'cases')}",
        )
        parts, drawn = -(-len(cases) // CASES_PER_FIGURE), []
        for number in range(parts):
            part = cases[number * len(cases) // parts : (number + 1) * len(cases) // parts]
            plot = partial(comparison_plot, claim, contrast, part, unit)
            said = size_of(claim, Contrast(part)).phrase or "Its cases."
            title = f"Claim: {claim.title or claim.statement}"
            drawn.append(self._draw(name, plot, title, said, again))
        return drawn

    def exhibit(self, claim: Claim, exhibit: Curve | Points | Grid, again: bool = False) -> Drawn:
        if isinstance(exhibit, Grid):
            plot, said = partial(map_plot, exhibit), f"A map. {exhibit.title}."
        elif isinstance(exhibit, Curve):
            names = shorten(", ".join(series.name for series in exhibit.series), 300)
            plot = partial(curve_plot, exhibit)
            said = f"{exhibit.y_label} against {exhibit.x_label}, for {names}."
        else:
            names = shorten(", ".join(name for name, *_ in exhibit.points), 300)
            plot, said = partial(points_plot, exhibit), f"A scatter plot of {names}."
        name = f"{_words(claim.id)}.{_words(exhibit.title)}"
        return self._draw(name, plot, exhibit.title, said, again)

    def parts(self, every: Sequence[Parts]) -> Drawn:
        return self._draw(_words(MADE_OF), partial(parts_plot, every), MADE_OF, description(every))

    def made_of(self, grid: Grid) -> Drawn:
        said = f"A stacked bar for each of {len(grid.rows)} networks."
        return self._draw(_words(MADE_OF), partial(bars_plot, grid.rows), grid.title, said)

    def idea(self) -> Drawn:
        return self._draw("the-idea", idea.idea_plot, "How a TPR is tested", idea.DESCRIPTION)

    def _draw(
        self, name: str, plot: Callable[[], Figure], title: str, said: str, again: bool = False
    ) -> Drawn:
        stems = (f"figures/{self._prefix}{name}" + (f".{n}" if n > 1 else "") for n in count(1))
        stem = next(stem for stem in stems if f"{stem}.svg" not in self.files)
        with svg.drawing(f"{stem} again {said}" if again else stem):
            figure = plot()
            frame = svg.titled(figure, title)
            drawn = svg.as_svg(figure, frame, said, is_a_file=not again)
            if again:
                return Drawn(drawn, "")
            self.files[f"{stem}.pdf"] = svg.as_pdf(figure, frame)
        self.files[f"{stem}.svg"] = f"{drawn}\n".encode()
        self._progress()
        return Drawn(drawn, stem)


def _words(text: str) -> str:
    """Keep what any file system takes. Figures that then share a name are numbered."""
    return re.sub(r"[^a-z0-9_]+", "-", str(text).lower())[:50].strip("-") or "figure"
