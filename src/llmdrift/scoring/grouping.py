"""How a study's items group: into slices to report on, and clusters that count as one."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from llmdrift.records import Item
from llmdrift.stats.paired import Clusters
from llmdrift.stats.tests import Slices
from llmdrift.studies import Study
from llmdrift.studies.template import as_text

_ALSO_SENT = ("tools", "response_schema")


def slices_of(study: Study) -> Slices:
    groups = defaultdict(list)
    for column in study.spec.slices:
        for position, item in enumerate(study.items):
            groups[column, as_text(item.row.get(column))].append(position)
    return {key: np.array(positions) for key, positions in groups.items()}


def clusters_of(study: Study, prompts: Sequence[str]) -> Clusters | None:
    """Joins identical prompts, and items that share a value in `--cluster`.

    `prompts` holds each item's last user turn. None if every item stands alone.
    """
    leaders: dict[int, int] = {}

    def leader(position: int) -> int:
        while position in leaders:
            position = leaders[position]
        return position

    first_with: dict[Hashable, int] = {}
    for position, key in _keys(study, prompts):
        earlier, later = sorted((leader(first_with.setdefault(key, position)), leader(position)))
        if earlier != later:
            leaders[later] = earlier
    if not leaders:
        return None
    clusters = np.arange(len(study.items))
    clusters[list(leaders)] = [leader(position) for position in leaders]
    return clusters


def _keys(study: Study, prompts: Sequence[str]) -> Iterator[tuple[int, Hashable]]:
    column = study.spec.cluster
    for position, item in enumerate(study.items) if column else ():
        if value := as_text(item.row.get(column or "")).strip():
            yield position, (column, value)
    # A published study counts its items as its source does, and `--cluster id` says the same.
    if column == study.spec.id:
        return
    hashes = np.fromiter(map(hash, prompts), np.int64, len(prompts))
    _, index, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    repeated = [at for at in np.flatnonzero(counts[index] > 1).tolist() if prompts[at]]
    if repeated and not study.published:
        yield from ((at, _question(study, study.items[at])) for at in repeated)


def _question(study: Study, item: Item) -> str:
    asked = [question.messages(item.row) for question in study.questions]
    return repr((asked, item.reference, [item.row.get(name) for name in _ALSO_SENT]))
