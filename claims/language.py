"""What the two claims about GPT-2 share. Their bars, ideals and impostors are the audit's."""

from discover.auditor.binding import ON_NEW_WORDS, typical_shares
from discover.lm.filled_claims import AS_BINDING
from discover.study.experiments import impostors
from discover.study.experiments.synthetic_models import BornBinder

BAG, RANDOM = "weighted bag", "random weights"
BORN_BINDER = impostors.language_model("a model that binds with random weights too", BornBinder)
WORD_BLOCKS = (
    "The weights are fixed, so a seed stands for a block of 80 new words. Five seeds share one fit "
    "and one draw of random weights, which are read at the same site."
)


def weigh_states(evidence, found, against):
    """Weigh a site's binding: what a TPR adds to a weighted bag, on words that neither saw."""
    evidence.covers("the language model GPT-2")
    gain, before, bar = (
        found.parts["binding"],
        found.with_random_weights["binding"],
        ON_NEW_WORDS.bar,
    )
    if against == RANDOM:
        words = {"scale": "the share of the variance that is bound", "names": ("GPT-2", RANDOM)}
        evidence.greater(gain, before, bar, ideal=before + found.ideal, **AS_BINDING | words)
        rows = {
            "GPT-2": typical_shares(found.parts),
            f"With {RANDOM}": typical_shares(found.with_random_weights),
        }
        evidence.heatmap("What the state is made of, as shares of its variance", rows)
        return
    words = AS_BINDING | {"names": ["GPT-2"]}
    evidence.greater(gain, bar, ideal=found.ideal, **words)
    for name, impostor in found.impostors.items():
        evidence.impostor(name).greater(impostor, bar, **words)
