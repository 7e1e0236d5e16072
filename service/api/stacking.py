"""Several tables as the one that a training job reads. It is a copy, so no deletion can take rows from the job."""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from models.errors import Fault, UnusableColumnError
from models.evaluation.overlap import find_overlap, has_continuous, hash_rows
from models.names import NameIndex, count_of
from models.notices import Notice, warn
from service.notices import ServiceWarning
from service.tables import Part, StoredTable, find_disagreements


def refuse_disagreements(parts: Sequence[Part], used: Collection[str]) -> None:
    """Only the columns that the model would use must agree."""
    found = find_disagreements(parts)
    names = NameIndex(found)
    if faults := [Fault(found[own], own) for own in dict.fromkeys(map(names.find, used)) if own is not None]:
        others = f" `errors` lists {count_of(len(faults) - 1, 'more column')}." if faults[1:] else ""
        raise UnusableColumnError(faults[0].message + others, faults)


def warn_of_overlap(parts: Sequence[Part], stack: StoredTable, used: Sequence[str]) -> Iterator[Notice]:
    """Rows are the same if they agree in the columns that are `used`."""
    hashes = np.concatenate(list(hash_rows(stack, used, stack.ranges())))
    spans = pairwise(accumulate((part.table.rows for part in parts), initial=0))
    fingerprints, names = set[str](), set(map(stack.names.find, used))
    continuous = has_continuous((own for own in stack.columns if own.name in names), stack.rows)
    for part, (start, stop) in zip(parts, spans, strict=True):
        count = stop - start
        if part.table.profile.fingerprint not in fingerprints:
            marks = (
                find_overlap(hashes[start:stop], [hashes[:start]], continuous=continuous) if start else None
            )
            count = 0 if marks is None else int(marks.sum())
        fingerprints.add(part.table.profile.fingerprint)
        if count:
            message = (
                f"An earlier table also has {count_of(count, 'row')} of {part.title}. Each copy counts, "
                "which overweights them and narrows the standard errors. Use tables that don't overlap."
            )
            yield warn(ServiceWarning.TABLES_OVERLAP, message, count=count)
