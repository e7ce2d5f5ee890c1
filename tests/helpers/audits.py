"""Read what an audit found."""

import re
from dataclasses import dataclass
from unittest.mock import patch

from discover.report.audit_answers import with_answers


@dataclass
class Found:
    """An audit's return value, with the fields from which its first screen was worded."""

    results: object
    audit: object
    model: object

    @property
    def group(self):
        (only,) = self.audit.groups
        return only

    @property
    def network(self):
        (only,) = self.group.networks
        return only


def summarised(audit, *arguments, **options):
    """Call `discover.audit`, `discover.audit_lm` or the command, which must audit once."""
    with patch("discover.auditor.result.with_answers", wraps=with_answers) as worded:
        results = audit(*arguments, **options)
    worded.assert_called_once()
    return Found(results, **worded.call_args.kwargs)


def answers(results):
    return {
        answer["question"]: " ".join(remark["text"] for remark in answer["remarks"])
        for answer in results["answers"]
    }


def percentages(text):
    """Return a sentence's percentages as shares."""
    return [float(one.replace("−", "-")) / 100 for one in re.findall(r"(−?[\d.]+)%", text)]


def verdicts(results):
    return {claim["id"]: claim["verdict"] for claim in results["claims"]}


def exhibits(results):
    return [e for claim in results["claims"] for cell in claim["cells"] for e in cell["exhibits"]]


def queues(row):
    return [(symbol % 2, sum(s % 2 == symbol % 2 for s in row[:i])) for i, symbol in enumerate(row)]
