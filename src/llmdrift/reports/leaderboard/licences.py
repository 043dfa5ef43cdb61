"""What the licence of a built-in study's data means for a site that shows it."""

from llmdrift.privacy import Privacy
from llmdrift.reports.leaderboard.measurement import Measurement
from llmdrift.sources import all_datasets
from llmdrift.studies import Study

_UNLICENSED = "The recorded replies have no licence to pass them on. --include-text includes them."


def licence_notice(study: Study) -> str | None:
    dataset = all_datasets().get(study.spec.dataset)
    if dataset is None or "nc" not in dataset.card.licence.split("-"):
        return None
    return f"Non-commercial use only: the data is {dataset.card.licence.upper()}."


def unlicensed_replies(each: Measurement, privacy: Privacy) -> str | None:
    dataset = all_datasets().get(each.study.spec.dataset)
    recorded = dataset and each.model.startswith("recorded:") and dataset.recorded
    return (
        _UNLICENSED if recorded and not (recorded.redistributable or privacy.include_text) else None
    )
