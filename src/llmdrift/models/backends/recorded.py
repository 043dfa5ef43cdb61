"""`recorded:NAME`: the replies that a study published."""

from collections.abc import Iterable, Mapping
from functools import cache

from llmdrift.errors import UsageError, unknown
from llmdrift.models.base import Deliver, Model
from llmdrift.options import ModelOptions
from llmdrift.records import Reply, Request
from llmdrift.sources import all_datasets, get_dataset
from llmdrift.studies import Study, StudySpec
from llmdrift.terminal import note


def recorded_models() -> dict[str, list[str]]:
    """Each model, with the datasets on which it was recorded."""
    datasets: dict[str, list[str]] = {}
    for dataset in all_datasets().values():
        for model in dataset.recorded.models if dataset.recorded else ():
            datasets.setdefault(model, []).append(dataset.name)
    return datasets


class RecordedModel(Model):
    live = False
    follows_study = True

    def __init__(self, target: str, options: ModelOptions) -> None:
        super().__init__(target, options)
        self._replies = cache(self._load)

    @property
    def spec(self) -> str:
        return f"recorded:{self.target}"

    def check(self, study: Study) -> None:
        self._replies(study.spec.dataset)
        if study.spec.prompt != StudySpec.model_fields["prompt"].default:
            note(f"Warning: {self.spec} answered the study's published prompts, not these.")

    async def answer(self, requests: Iterable[Request], deliver: Deliver) -> None:
        missing = Reply(error=f"{self.target} has no recorded reply to this item")
        for request in requests:
            # The dataset's own id, since a study may name its items by another column.
            recorded_id = (request.row or {}).get("id", request.item_id)
            deliver(request, self._replies(request.dataset).get(recorded_id, missing))

    def _load(self, dataset: str | None) -> Mapping[str, Reply]:
        try:
            recorded = get_dataset(dataset or "").recorded
        except UsageError:
            recorded = None
        if recorded and self.target in recorded.models:
            return recorded.load()[self.target]
        known = recorded_models()
        if self.target not in known:
            raise unknown("recorded model", self.target, known)
        raise UsageError(
            f"{self.spec} was not recorded on {dataset or 'these prompts'}. "
            f"It has replies to: {', '.join(known[self.target])}."
        )


MODEL = RecordedModel
