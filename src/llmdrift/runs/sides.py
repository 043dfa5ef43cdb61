"""A side is where one model's replies come from: the model itself, or a stored run."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.models import Budget, Model
from llmdrift.options import ModelOptions
from llmdrift.records import Reply, Slot
from llmdrift.runs.asking import Asker
from llmdrift.runs.requests import effective_settings
from llmdrift.store import Part, RunRecord, Store
from llmdrift.studies import Runner, Study
from llmdrift.tables.offload import Offloader
from llmdrift.terminal import note


class Side(ABC):
    name: str
    repeats: int
    record: RunRecord | None = None
    _held: tuple[str, dict[Slot, Reply]] | None = None

    @abstractmethod
    def stored(self, study: Study) -> dict[Slot, Reply]:
        """The replies that the store holds already."""

    @abstractmethod
    def replies(self, study: Study) -> Mapping[Slot, Reply]:
        """Replies to at least the items of `study`, asking for those that are missing."""

    @abstractmethod
    def settings(self, study: Study) -> Mapping[str, Any] | None:
        """Everything that shaped the replies besides the model. None where that is unknown."""

    def check_access(self) -> None:  # noqa: B027 - a stored run needs nothing
        """Raises if the model could not be asked."""

    def release(self) -> None:
        """Frees replies, weights and connections."""
        self._held = None

    def _replies_of(self, study: Study) -> dict[Slot, Reply]:
        """Read once for each study: an early-stopping test asks for many small subsets."""
        if self._held is None or self._held[0] != study.name:
            self._held = study.name, self.stored(study)
        return self._held[1]


class StoredSide(Side):
    record: RunRecord

    def __init__(self, store: Store, record: RunRecord) -> None:
        self._store = store
        self.record = record
        self.parts = store.parts(record.id)
        self.repeats = record.repeats
        self.name = f"run:{record.label or record.id}"

    def studies(self) -> list[Study]:
        return [self._store.study(part) for part in self.parts]

    def stored_study(self, study: Study) -> Study:
        return self._store.study(self.part_for(study))

    def runner_for(self, study: Study) -> Runner:
        return self._store.runner(self.part_for(study))

    def unasked(self, study: Study) -> float:
        """The share of the items of `study` that the run never got to."""
        asked = {item for item, _, _ in self.replies(study)}
        return sum(item.id not in asked for item in study.items) / len(study.items)

    def part_for(self, study: Study) -> Part:
        """By name. A run of one study also stands for a renamed file, or another tool's task."""
        named = [part for part in self.parts if part.name == study.name]
        if named or len(self.parts) == 1:
            return (named or self.parts)[0]
        held = ", ".join(part.name for part in self.parts)
        raise UsageError(f"{self.name} does not hold {study.name}. Pick from its studies: {held}.")

    def stored(self, study: Study) -> dict[Slot, Reply]:
        offload = Offloader()
        return {slot: offload(reply) for slot, reply in self._store.replies(self.part_for(study))}

    def replies(self, study: Study) -> Mapping[Slot, Reply]:
        return self._replies_of(study)

    def settings(self, study: Study) -> Mapping[str, Any] | None:
        settings = self.part_for(study).settings
        return None if settings is None else {**settings, **self.record.facts}


class AskedSide(Side):
    def __init__(self, model: Model, repeats: int, budget: Budget) -> None:
        self.model = model
        self.name = model.spec
        self.repeats = repeats
        self.began_run = False
        self._asker = Asker(model, repeats, budget)
        self._store: Store | None = None
        self._parts: dict[str, Part] = {}

    def store_as(self, store: Store, record: RunRecord, new: Sequence[Study] = ()) -> None:
        """Saves replies into `record`, which is first created if there are `new` studies."""
        if new:
            store.add_run(record, [(study, self._declared(study), ()) for study in new])
            self.began_run = True
        self._store, self.record = store, record
        self._parts = {part.name: part for part in store.parts(record.id)}

    def stored(self, study: Study) -> dict[Slot, Reply]:
        part = self._parts.get(study.name)
        return dict(self._store.replies(part)) if self._store and part else {}

    def replies(self, study: Study) -> Mapping[Slot, Reply]:
        store, part = self._store, self._parts.get(study.name)
        replies = self._replies_of(study)

        def save(new: Sequence[tuple[Slot, Reply]]) -> None:
            if store and part:
                if self.model.live:  # before the reply, so that a kill cannot part the two
                    self._save_facts()
                store.save_replies(part, new)

        try:
            self._asker.ask(study, replies, save)
        finally:
            self._save_facts()
        return replies

    def settings(self, study: Study) -> Mapping[str, Any] | None:
        declared = self._declared(study)
        facts = self.record.facts if self.record else self.model.facts()
        return None if declared is None else {**declared, **facts}

    def check_access(self) -> None:
        if self.record is None:  # a resumed run may have nothing left to ask
            self.model.check_access()

    def release(self) -> None:
        super().release()
        self._asker.close()

    def _declared(self, study: Study) -> dict[str, Any] | None:
        if self.model.live:
            return effective_settings(study, self.model.options)
        return effective_settings(study, ModelOptions()) if self.model.follows_study else None

    def _save_facts(self) -> None:
        if not (self._store and self.record):
            return
        # A resumed run that asks nothing has learnt nothing, and must not forget.
        facts = {**self.record.facts, **_known(self.model.facts())}
        identity = {**self.record.identity, **_known(self.model.identity())}
        if (facts, identity) != (self.record.facts, self.record.identity):
            self._store.describe_run(self.record.id, facts, identity)
            self.record = self._store.find_run(self.record.id)


def new_side(model: Model, studies: Sequence[Study], repeats: int, budget: Budget) -> AskedSide:
    for study in studies:
        model.check(study)
        if model.live and not _has_prompts(study):
            raise UsageError(
                f"{study.name} holds no prompts to ask {model.spec}. Name them with --study FILE."
            )
    most = model.most_repeats()
    if most is not None and repeats > most:
        # Copies of one reply would pass for a model with no noise.
        note(f"{model.spec} holds {most} of the {repeats} repeats that were asked for.")
        repeats = most
    return AskedSide(model, repeats, budget)


def _has_prompts(study: Study) -> bool:
    """A log may have been imported without them."""
    asked = (message for item in study.items for message in study.questions[0].messages(item.row))
    return any(message["content"] for message in asked)


def _known(facts: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if value not in (None, [], {})}
