"""Our edits beside distributed alignment search and the difference of means.

python -m benchmarks.rivals.compare            both models and all three tasks, one on each core
python -m benchmarks.rivals.compare --pilot    seed 1000, scored on the words that are for tuning
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain, product
from multiprocessing import get_context

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.rivals.das import Recipe
from benchmarks.rivals.methods import Das, EditedText, Edits, Means, NoEdit, Tpr
from benchmarks.rivals.runs import Runner, Sites
from benchmarks.rivals.tasks import NEW, SEEN, TASKS
from discover.lm.filling.words import Lexicon
from discover.lm.model.language_model import LanguageModel
from discover.lm.role_maps import WORDS

MODELS = ["openai-community/gpt2", "EleutherAI/pythia-160m"]
LAYER = 5  # Of the one site. On pilot seed 1000, the edited text's state works there in all tasks.
TO_TRAIN, TO_TUNE, TO_SCORE = 512, 48, 100
SEEN_SHARE = 0.3  # Of the words in DAS's contexts. The rest are those that fill ours.
# From pilot seed 1000. A word's own token wants most of the state, and a later token less. At all
# sites at once, large subspaces let in the source's other words, and training does not undo that.
AT_ONE_SITE = [Recipe(128, 0.05, 120), Recipe(640, 0.05, 60)]
AT_ALL_SITES = [Recipe(32, 0.02, 80), Recipe(64, 0.02, 80)]


def words_of(subject, task, is_a_pilot):
    """Give, by kind, the words that are seen, that fill the fits, to tune on and to score."""
    lexicon, kinds = Lexicon(subject, ": "), dict.fromkeys(role[:-1] for role in task.roles)
    kept_back = {word.lower() for word in chain(*NEW.values())}

    def short(lists, part=slice(None)):
        return {k: [w for w in lists[k][part] if len(lexicon.tokens(w)) == 1] for k in kinds}

    seen, tune = short(SEEN), short(NEW, slice(0, None, 2))
    pools = {kind: lexicon.grown(its, WORDS + len(its), kept_back) for kind, its in seen.items()}
    return seen, pools, tune, tune if is_a_pilot else short(NEW, slice(1, None, 2))


def compare(model, name, is_a_pilot):
    """Give the lines of both tables. Times are the process's own, on one thread."""
    torch.set_num_threads(1)
    threadpool_limits(1)
    seed, subject, task = 1000 * is_a_pilot, LanguageModel.load(model, to_answer=True), TASKS[name]
    runner, rng = Runner(subject, task), np.random.default_rng(seed)
    seen, pools, tune, new = words_of(subject, task, is_a_pilot)

    def among(words):
        return lambda kind: words[kind][rng.integers(len(words[kind]))]

    def mixed(kind):
        return among(seen if rng.random() < SEEN_SHARE else pools)(kind)

    token, first = (runner.context.index(role) for role in (task.site, task.edited[0]))
    one = Sites(range(token, token + 1), range(LAYER, LAYER + 1))
    every = Sites(range(first, len(runner.context)), range(len(runner.blocks)))
    kind = task.edited[0][:-1]
    words = list(dict.fromkeys([*seen[kind], *tune[kind], *new[kind]]))
    ours = Tpr(subject, runner, pools, among(seen), words, seed)
    das = Das(Edits.drawn(runner, mixed, TO_TRAIN), {one: AT_ONE_SITE, every: AT_ALL_SITES}, seed)
    means = Means(runner, among(seen), words)
    methods = {"no edit": NoEdit(), "edited text": EditedText()}
    methods |= {"TPR": ours, "DAS": das, "means": means}
    tuning = Edits.drawn(runner, among(tune), TO_TUNE)
    scored = [Edits.drawn(runner, among(its), TO_SCORE) for its in (seen, new)]
    ours.check_against_steer(subject, tuning, every)

    def right(method, edits, sites, setting):
        return runner.right(edits.read, sites, method.edit(edits, sites, setting))

    lines, chosen = [], {}
    for scope, sites in {"one site": one, "all sites": every}.items():
        found = {}
        for label, method in methods.items():
            tuned = {it: right(method, tuning, sites, it).mean() for it in method.settings(sites)}
            setting = chosen[label, sites] = max(tuned, key=tuned.get)
            found[label] = np.hstack([right(method, its, sites, setting) for its in scored])
            lines.append(_line(scope, f"{label} {setting}", found[label]))
        if chosen["TPR", sites] != 1:
            at_1 = np.hstack([right(ours, its, sites, 1) for its in scored])
            lines.append(_line(scope, "TPR 1", at_1))
        lead = (found["TPR"] - found["DAS"])[:, 2]
        error = 1.96 * lead.std(ddof=1) / len(lead) ** 0.5
        lines.append(f"{scope}: TPR less DAS, on new words: {lead.mean():+.2f} ± {error:.2f}")

    recipe = chosen["DAS", one]
    by_site = np.array([[das.seconds_at(t, n, recipe) for n in every.layers] for t in every.tokens])
    seconds = {
        "TPR, every site and role": ours.seconds,
        f"means, every site, {len(words)} words": means.seconds,
        "DAS, its one site": das.seconds_to_read + das.seconds[one, recipe],
        "DAS, each layer at that token": das.seconds_to_read + by_site[token - first].sum(),
        f"DAS, each of {by_site.size} sites": das.seconds_to_read + by_site.sum(),
        "DAS, all sites at once": das.seconds_to_read + das.seconds[every, chosen["DAS", every]],
    }
    lines += [f"{what}: {its:.0f} s, {its / ours.seconds:.1f}x" for what, its in seconds.items()]
    return "\n".join([f"\n{model}, {name}", *lines])


def _line(scope, label, right):
    return f"{scope:10} {label:14}" + "".join(f"{share:6.2f}" for share in right.mean(0))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pilot", action="store_true")
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--tasks", nargs="+", default=list(TASKS), choices=list(TASKS))
    given = parser.parse_args()
    tasks, models = zip(*product(given.tasks, given.models), strict=True)
    print("Answers that follow the edit, and that stay: on seen words, and then on new ones")
    with ProcessPoolExecutor(2, get_context("spawn"), max_tasks_per_child=1) as pool:
        for lines in pool.map(partial(compare, is_a_pilot=given.pilot), models, tasks):
            print(lines, flush=True)


if __name__ == "__main__":
    main()
