"""Three edits to compare methods on. The prompts were chosen by the models' own accuracy."""

from collections.abc import Mapping
from dataclasses import dataclass

from discover.study.experiments.language_tasks import CITIES, NAMES, THINGS

SEEN = {"name": NAMES, "city": CITIES, "thing": THINGS}
# No method is fitted on these. Every other one is for tuning, and the rest are scored.
NEW = {
    "name": """
Victor Oscar Frank George Harry Eric Adam Simon Andrew Daniel Robert Richard Kevin Brian Gary Jason
Scott Patrick Arthur Albert Walter Roger Louis Philip Oliver Luke Matt Chris Tony Jeff Jane Julia
Maria Karen Linda Nancy Diana Clara Sara Anne Lucy Grace Carol Betty Barbara Jessica Jennifer
Michelle Rebecca Hannah Claire Olivia Eva Donald Edward Charles Thomas William Stephen Howard Ralph
""".split(),  # noqa: SIM905
    "city": """
Detroit Phoenix Portland Baltimore Memphis Cleveland Pittsburgh Philadelphia Orlando Nashville
Montreal Vancouver Ottawa Manchester Liverpool Glasgow Edinburgh Birmingham Oxford Cambridge
Brussels Amsterdam Hamburg Frankfurt Stockholm Copenhagen Barcelona Venice Florence Istanbul
Jerusalem Baghdad Tehran Dubai Mumbai Beijing Shanghai Singapore Manila Melbourne Brisbane Kiev
Bristol Tampa Oakland Milwaukee Cincinnati Calgary Budapest Jakarta Belfast Damascus
""".split(),  # noqa: SIM905
    "thing": """
door knife plate spoon wheel clock shirt stone horse bread cheese coffee pipe rope boat truck lamp
brush phone radio piano drum flag coin key box bag cup bowl fork hat boot glove belt chain fence
wall roof floor tower farm lake beach cave field leaf flower seed egg fish bird mouse wolf bear
sword shield arrow map card ticket
""".split(),  # noqa: SIM905
}


@dataclass(frozen=True)
class Task:
    """A role is named by its kind of word and a digit. Every word is one token."""

    examples: str
    context: str
    edited: tuple[str, ...]  # One role that is replaced, or two that are swapped
    site: str  # The role at whose token the edit is made, where there is one site
    # Each is the text after the edited context. Its roles are answers, unless it begins with them.
    questions: tuple[str, ...]
    following: tuple[str, ...]  # The answers that the edit should bring about
    staying: tuple[str, ...]

    @property
    def roles(self):
        return [part.split("}")[0] for part in self.context.split("{")[1:]]

    def sentence(self, words: Mapping[str, str]) -> str:
        return self.examples + self.context.format(**words)

    def edit(self, words: Mapping[str, str]) -> str:
        """Word the edit that leads to these words, as `steer` takes it."""
        first, *other = self.edited
        return f"swap {first} and {other[0]}" if other else f"replace {first} with {words[first]}"

    def drawn(self, word_for):
        """Draw a context, what the edit makes of it, and a source that shares only the edit."""
        taken = set()

        def word(role):
            while (found := word_for(role[:-1])) in taken:
                pass
            taken.add(found)
            return found

        before, others = ({role: word(role) for role in self.roles} for _ in range(2))
        first, *other = self.edited
        new = {first: before[other[0]], other[0]: before[first]} if other else {first: word(first)}
        return before, before | new, others | new


TASKS = {
    "homes": Task(
        "Facts: Carl in Leeds. Nina in Lyon. Hugo in Bern. Nina in Lyon.\n"
        "Facts: Ruth in Naples. Ivan in Perth. Otto in Cork. Ruth in Naples.\nFacts:",
        " {name1} in {city1}. {name2} in {city2}. {name3} in {city3}.",
        edited=("name2", "name3"),
        site="city2",
        questions=(" {name1} in {city1}", " {name2} in {city2}", " {name3} in {city3}"),
        following=("city2", "city3"),
        staying=("city1",),
    ),
    "list": Task(
        "In: apple house train music snow\nOut: apple house train music snow\nIn:",
        " {thing1} {thing2} {thing3} {thing4} {thing5}\n",
        edited=("thing2", "thing3"),
        site="thing3",
        questions=("Out: {thing1} {thing2} {thing3} {thing4} {thing5}",),
        following=("thing2", "thing3"),
        staying=("thing1", "thing5"),
    ),
    "gift": Task(
        "Then,",
        " {name1} and {name2} found a {thing1}.",
        edited=("name1",),
        site="name1",
        questions=(" {name2} gave the {thing1} to {name1}",),
        following=("name1",),
        staying=("thing1",),
    ),
}
