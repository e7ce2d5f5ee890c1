"""Sentences with adjectives, prepositional phrases and relative clauses, and what becomes of them.

A sentence is a dict from roles to words, in the order of the text. A role is a path in the parse:
"subject.phrase.adjective" is the adjective in the subject's prepositional phrase.
"""

from dataclasses import dataclass

ADJECTIVES = ("old", "young", "tall", "happy", "quiet", "famous")
PREPOSITIONS = ("near", "behind", "beside")
STEMS = ("help", "call", "follow", "thank", "visit")
PEOPLE = ("doctor", "lawyer", "judge", "pilot", "farmer", "teacher", "singer", "soldier")
PHRASE, CLAUSE = "phrase", "clause"
# What follows the subject's noun, and the object's. No sentence has two relative clauses.
MODIFIERS = [
    *[(PHRASE, None), (None, PHRASE)] * 2,
    *[(CLAUSE, None), (None, CLAUSE), (PHRASE, CLAUSE), (CLAUSE, PHRASE)],
]


@dataclass(frozen=True)
class Grammar:
    nouns: tuple[str, ...] = PEOPLE
    verbs: tuple[str, ...] = tuple(f"{stem}ed" for stem in STEMS)
    modals: tuple[str, ...] = ()

    def draw(self, rng):
        """No word comes twice, and there are one or two adjectives."""
        modifiers = MODIFIERS[rng.integers(len(MODIFIERS))]
        subject, other = (self._modifier(kind, rng) for kind in modifiers)
        roles = [*_under("subject", ["noun", *subject]), *self._verb]
        roles += _under("object", ["noun", *other])
        hosts = [role for role in roles if role.endswith("noun") and CLAUSE not in role]
        for host in rng.choice(hosts, rng.integers(1, 3), replace=False):
            roles.insert(roles.index(host), host.replace("noun", "adjective"))
        words = {
            "noun": self.nouns,
            "verb": self.verbs,
            "modal": self.modals,
            "adjective": ADJECTIVES,
            "preposition": PREPOSITIONS,
            "pronoun": ("who",),
        }
        left = {kind: rng.permutation(its).tolist() for kind, its in words.items()}
        return {role: left[_kind(role)].pop() for role in roles}

    @property
    def _verb(self):
        return ["modal", "verb"] if self.modals else ["verb"]

    def _modifier(self, kind, rng):
        if kind == PHRASE:
            return _under(PHRASE, ["preposition", "noun"])
        if kind == CLAUSE:  # "who the judge helped", or "who helped the judge"
            rest = [["subject.noun", *self._verb], [*self._verb, "object.noun"]][rng.integers(2)]
            return _under(CLAUSE, ["pronoun", *rest])
        return []


def _under(parent, roles):
    return [f"{parent}.{role}" for role in roles]


def _kind(role):
    return role.rpartition(".")[2]


def _words(roles, part=""):
    """Say one part of the sentence, with an article before each noun phrase."""
    words = []
    for role in (role for role in roles if role.startswith(part)):
        is_bare = _kind(role) == "noun" and role.replace("noun", "adjective") not in roles
        words += ["the"] * (is_bare or _kind(role) == "adjective") + [roles[role]]
    return " ".join(words)


def statement(roles):
    return f"{_words(roles).capitalize()}."


def passive(roles):
    subject, other = _words(roles, "subject"), _words(roles, "object")
    return f"{other.capitalize()} was {roles['verb']} by {subject}."


def question(roles):
    rest = {role: word for role, word in roles.items() if role != "modal"}
    return f"{roles['modal'].capitalize()} {_words(rest)}?"


def present(roles):
    def agreeing(role):
        head = f"{role.partition('.')[0]}.noun"  # The subject of "who helped the judge"
        subject = roles.get(role.replace("verb", "subject.noun")) or roles[head]
        return roles[role].removesuffix("ed") + "s" * (not subject.endswith("s"))

    return statement(roles | {role: agreeing(role) for role in roles if _kind(role) == "verb"})
