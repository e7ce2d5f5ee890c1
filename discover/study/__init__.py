"""Our own study of the notebook: its networks, and what `claims/` measures on them.

The study uses the library, and the library never imports the study.
"""

from discover.runs.errors import needs_the_extra

with needs_the_extra("torch"):
    import torch  # noqa: F401
