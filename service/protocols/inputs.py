"""Tensors, and KServe's instances, as records."""

from collections.abc import Sequence
from typing import Any

from models.fitted.report import Feature
from models.names import NameIndex, count_of, quote, quote_all
from service.monitoring.sent_fields import of_json, of_records
from service.protocols.requests import InvalidTensorError
from service.protocols.tensors import Tensor
from service.serving.columns import Records
from service.serving.json_rows import JsonRows
from service.serving.reader import RowReader
from service.tables.errors import TooManyRowsError


def count_rows(tensors: Sequence[Tensor]) -> int:
    first = tensors[0]
    for tensor in tensors:
        if tensor.rows != first.rows:
            raise tensor.refuse(
                f"has {count_of(tensor.rows, 'row')}, but {quote(first.name)} has {first.rows:,}. "
                "Give every input the same first dimension."
            )
    return first.rows


def tensor_records(tensors: Sequence[Tensor], reader: RowReader, most_values: int) -> Records:
    """From one tensor a feature, by name, or from one that holds every feature in order."""
    features = reader.features
    first, width = tensors[0], len(features) if reader.all_numbers else _width(features)
    trained = reader.trained_features
    if len(tensors) == 1 and len(trained) > len(features):
        if first.width == _width(trained):
            features, width = trained, first.width
        elif first.name not in reader.types and any(own.name == first.name for own in trained):
            reader.match([first.name])  # An unused feature must not pass for those that are needed.
    if len(tensors) == 1 and first.width == width:
        _check_count(tensors, most_values)
        if reader.all_numbers and width == len(features) and (numbers := first.numbers) is not None:
            names = [own.name for own in trained] if features is trained else reader.names
            return Records(names, numbers.reshape(-1, width))
        return _in_order(_rows(first.elements(), width), features)
    names = [feature.name for feature in features]
    if len(tensors) == 1 and len(names) > 1 and (first.width > 1 or first.name not in names):
        raise first.refuse(f"is the only one, so it must be [rows, {width}]. {_order(features)}")
    by_name = {tensor.name: tensor for tensor in tensors}
    if len(by_name) < len(tensors):
        twice = next(tensor.name for tensor in tensors if by_name[tensor.name] is not tensor)
        raise InvalidTensorError(f"Two inputs are named {quote(twice)}. Send each once.")
    found = reader.match(list(by_name))  # Only these are decoded.
    _check_count([by_name[name] for name in found.values()], most_values)
    sizes = {feature.name: feature.size for feature in features}
    columns = [_column(by_name[given], sizes.get(name)) for name, given in found.items()]
    return Records(list(found), list(zip(*columns, strict=True)))


def instance_records(instances: list[Any], reader: RowReader) -> Records:
    """From objects, from lists of the features in order, or from the bare values of the only feature."""
    if all(type(instance) is dict for instance in instances):
        return JsonRows(instances, None).as_records(reader)
    features = reader.features
    rows = [instance if type(instance) is list else [instance] for instance in instances]
    trained, has_lists = reader.trained_features, list in map(type, rows[0])
    if len(rows[0]) == (len(trained) if has_lists else _width(trained)) or (
        len(rows[0]) == len(trained) and len(trained) != _width(features)
    ):
        features = trained
    width = _width(features)
    # A vector may be one element of its row, or be spread along it.
    is_nested = len(rows[0]) != width or has_lists
    for index, row in enumerate(rows):
        if type(instances[index]) is dict or len(row) != (len(features) if is_nested else width):
            raise InvalidTensorError(
                f"Instance {index} is not a list of {count_of(width, 'value')}. {_order(features)} "
                "Or send every instance as an object, keyed by feature."
            )
    return Records([feature.name for feature in features], rows) if is_nested else _in_order(rows, features)


def without_id(tensors: list[Tensor], id_name: str, reader: RowReader) -> list[Tensor]:
    """So that the log's id may stand beside one tensor that holds every feature."""
    if len(tensors) != 2 or NameIndex(reader.names).find(id_name) is not None:
        return tensors
    place = NameIndex(tensor.name for tensor in tensors).position(id_name)
    return tensors if place is None else [tensors[1 - place]]


def field_of_tensors(tensors: Sequence[Tensor], records: Records, name: str) -> Sequence[Any] | None:
    """For the log. A tensor that the version didn't need is never a reason to refuse the request."""
    if (values := of_records(records, name)) is not None:
        return values
    if (place := NameIndex(tensor.name for tensor in tensors).position(name)) is None:
        return None
    try:
        return _column(tensors[place], None if tensors[place].width == 1 else tensors[place].width)
    except InvalidTensorError:
        return None


def field_of_instances(instances: list[Any], records: Records, name: str) -> Sequence[Any] | None:
    are_objects = bool(instances) and type(instances[0]) is dict
    return of_json(JsonRows(instances, None), name) if are_objects else of_records(records, name)


def _width(features: Sequence[Feature]) -> int:
    return sum(feature.size or 1 for feature in features)


def _order(features: Sequence[Feature]) -> str:
    names = (f"{feature.name}[{feature.size}]" if feature.size else feature.name for feature in features)
    return f"The model takes {quote_all(names, 20)}, in that order."


def _check_count(tensors: Sequence[Tensor], most_values: int) -> None:
    """One byte can be an element, so the limit on the body is too loose to bound the memory."""
    if (count := sum(tensor.rows * tensor.width for tensor in tensors)) > most_values:
        raise TooManyRowsError(
            f"The inputs declare {count:,} elements, and the most is {most_values:,}. "
            "Send fewer rows, use `score`, or raise FITSERVE_MAX_PREDICT_VALUES."
        )


def _rows(elements: list[Any], width: int) -> list[list[Any]]:
    return [elements[start : start + width] for start in range(0, len(elements), width)]


def _in_order(rows: list[list[Any]], features: Sequence[Feature]) -> Records:
    for index, feature in enumerate(features):
        if feature.size:
            span = slice(index, index + feature.size)
            for row in rows:
                row[span] = [_vector(row[span])]
    return Records([feature.name for feature in features], rows)


def _column(tensor: Tensor, size: int | None) -> list[Any]:
    if tensor.width == 1 and (size is None or tensor.datatype == "BYTES"):
        return tensor.elements()
    if size is None or tensor.width != size:
        raise tensor.refuse(f"must be [rows, {size or 1}], as in training.")
    return list(map(_vector, _rows(tensor.elements(), size)))


def _vector(elements: list[Any]) -> list[Any] | None:
    """A tensor has no other way to say that a vector is missing than a whole row of NaN or null."""
    return None if all(element is None or element != element for element in elements) else elements
