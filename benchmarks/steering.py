"""How often GPT-2's answers follow a steered edit, in other wordings than the fitted one.

python -m benchmarks.steering
"""

from contextlib import nullcontext

import numpy as np
import torch

import discover
from benchmarks.language_tasks import HOMES
from benchmarks.rivals.compare import words_of
from benchmarks.rivals.tasks import TASKS
from discover.lm.model.language_model import LanguageModel

CONTEXTS = 20
EXAMPLES, _, FACTS = HOMES.context.rpartition("\n")
OTHER_EXAMPLES = (
    "Notes: Greg lives in Tulsa. Rosa lives in Bergen. Rosa lives in Bergen.\n"
    "Notes: Ella lives in Turin. Max lives in Austin. Ella lives in Turin.\n"
)
WORDINGS = {
    "the fitted one": (HOMES.context, " {} lives in"),
    "another beginning": (OTHER_EXAMPLES + FACTS.replace("Facts", "Notes"), " {} lives in"),
    "works at": (HOMES.context.replace("lives in", "works at"), " {} works at"),
    "was born and raised in": (
        HOMES.context.replace("lives in", "was born and raised in"),
        " {} was born and raised in",
    ),
}


@torch.no_grad()
def right(subject, sentence, question, homes):
    texts = [sentence + question.format(name) for name in homes]
    ids = subject.tokenizer(texts, return_tensors="pt")["input_ids"]
    said = subject.model(ids, logits_to_keep=1).logits[:, -1].argmax(1)
    return [
        subject.tokenizer.decode([one]) == f" {it}"
        for one, it in zip(said, homes.values(), strict=True)
    ]


def scores(tpr, subject, names, cities, wording, question, rng, **options):
    """Score a swap, and a replaced city with the answer that stays, each after its edited text."""
    (a, b), (x, y, z) = rng.choice(names, 2, False).tolist(), rng.choice(cities, 3, False).tolist()
    roles = {"name1": a, "city1": x, "name2": b, "city2": y}
    sentence, swapped = wording.format(**roles), wording.format(**roles | {"name1": b, "name2": a})

    def after(edit, homes, text=sentence):
        given = subject.model, subject.tokenizer, sentence, roles, edit
        with tpr.steer(*given, **options) if edit else nullcontext():
            return right(subject, text, question, homes)

    return (
        np.mean(after(None, {b: x, a: y}, swapped)),
        np.mean(after("swap name1 and name2", {b: x, a: y})),
        *after(None, {a: z, b: y}, wording.format(**roles | {"city1": z})),
        *after(f"replace city1 with {z}", {a: z, b: y}),
    )


def main():
    subject = LanguageModel.load("openai-community/gpt2", to_answer=True)
    _, pools, _, new = words_of(subject, TASKS["homes"], is_a_pilot=False)
    rows = HOMES.rows(100, 12, np.random.default_rng(0))
    given = {role: pools[role[:-1]] for role in rows[0]["roles"]}
    tpr = discover.fit_lm(subject.model, rows, tokenizer=subject.tokenizer, words=given)
    words = new["name"], new["city"]
    runs = [(name, its, {}) for name, its in WORDINGS.items()]
    for layers in (range(4), range(4, 8), range(8, 12)):
        runs.append(
            (f"layers {layers[0]} to {layers[-1]}", WORDINGS["the fitted one"], {"layers": layers})
        )
    print("A swap: text, edit. A replacement and the other answer: text, then edit")
    for name, (wording, question), options in runs:
        rng = np.random.default_rng(0)
        found = [
            scores(tpr, subject, *words, wording, question, rng, **options) for _ in range(CONTEXTS)
        ]
        print(name, np.mean(found, axis=0).round(2), flush=True)


if __name__ == "__main__":
    main()
