"""Syllogisms, code and arithmetic. Each input is a dict from roles to words, as in grammar.py."""

from grammar import ADJECTIVES, PEOPLE

TERMS = [f"{noun}s" for noun in PEOPLE]
# By the quantifiers of "… A are B" and "… B are C": the first of the four that is valid
CONCLUSIONS = {
    ("All", "All"): "All {} are {}.",
    ("All", "No"): "No {} are {}.",
    ("Some", "All"): "Some {} are {}.",
    ("Some", "No"): "Some {} are not {}.",
}
LETTERS = list("abcdefgh")
FUNCTIONS = {"repeat": lambda x: x + x, "reverse": lambda x: x[::-1]}
DEFINITIONS = "def repeat(a):\n    return a + a\n\ndef reverse(a):\n    return a[::-1]"
LISTS = ("x", "y")


def draw_premises(rng):
    """The term that both have takes no adjective."""
    first, middle, last = rng.choice(TERMS, 3, replace=False).tolist()
    adjectives = rng.choice(ADJECTIVES, 2, replace=False).tolist()
    of_first, of_last = (word if rng.integers(2) else None for word in adjectives)
    minor, major = list(CONCLUSIONS)[rng.integers(len(CONCLUSIONS))]
    premises = [(minor, of_first, first, None, middle), (major, None, middle, of_last, last)]
    parts = "quantifier subject.adjective subject.noun predicate.adjective predicate.noun"
    return {
        f"{premise}.{part}": word
        for premise, words in zip(("first", "second"), premises, strict=True)
        for part, word in zip(parts.split(), words, strict=True)
        if word
    }


def _words(roles, part):
    return [word for role, word in roles.items() if role.startswith(f"{part}.")]


def _premises(roles):
    """Give each one's quantifier, subject and predicate."""
    return [
        (
            roles[f"{premise}.quantifier"],
            *(" ".join(_words(roles, f"{premise}.{term}")) for term in ("subject", "predicate")),
        )
        for premise in ("first", "second")
    ]


def premises(roles):
    return " ".join("{} {} are {}.".format(*premise) for premise in _premises(roles))


def conclusion(roles):
    """None, if an edit has broken the link between the premises."""
    (minor, first, middle), (major, again, last) = _premises(roles)
    form = CONCLUSIONS.get((minor, major))
    return form.format(first, last) if form and middle == again else None


def draw_program(rng):
    letters, roles = rng.permutation(LETTERS).tolist(), {}
    for name in LISTS:
        roles[f"list {name}.name"] = name
        roles |= {f"list {name}.item.{n}": letters.pop() for n in range(1, rng.integers(3, 5))}
    function, argument = rng.choice(list(FUNCTIONS)), rng.choice(LISTS)
    return roles | {"call.function": str(function), "call.argument": str(argument)}


def program(roles):
    lists = (f"{name} = {_words(roles, f'list {name}.item')}" for name in LISTS)
    return "\n".join([*lists, f"print({roles['call.function']}({roles['call.argument']}))"])


def result(roles):
    argument = _words(roles, f"list {roles['call.argument']}.item")
    return str(FUNCTIONS[roles["call.function"]](argument))


def draw_sum(rng):
    a, b, c = map(str, rng.choice(range(-9, 10), 3, replace=False))
    if rng.integers(2):
        return {"left.left": a, "left.sign": "*", "left.right": b, "sign": "+", "right": c}
    return {"left": a, "sign": "+", "right.left": b, "right.sign": "*", "right.right": c}


def expression(roles):
    return f"({' '.join(roles.values())})"


def value(roles):
    def of(side):
        if side in roles:
            return int(roles[side])
        return int(roles[f"{side}.left"]) * int(roles[f"{side}.right"])

    return f"{of('left') + of('right')}."
