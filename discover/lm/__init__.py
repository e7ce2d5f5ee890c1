"""Language models: their audit, and the causal tests that `discover.Interventions` offers.

A row has a *context*, whose words are labelled with roles, and *questions* about it. A *site* is
one token of the context at one layer. Tokens of different rows are matched by their *place*, such
as "the last token of the second labelled word", since words differ in length.

The tests of structure read one site, and are the usual audit (`layers.py`). The causal tests fit a
TPR at every site (`token_fits.py`), put it in place of the context's states or edit those with it,
and score the model's answers (`trial.py`). `experiment.py` drives them, for all callers.
"""
