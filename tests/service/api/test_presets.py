import pytest

from tests.support.calls import API, ok, refused, train

ROWS = [
    {
        "x": n % 5,
        "size": n * 1.5,
        "two": n % 2,
        "grade": n % 3,
        "kind": "abc"[n % 3],
        "tags": ["a|b", "a", "b"][n % 3],
    }
    for n in range(30)
]


@pytest.fixture(scope="module")
def dataset(server):
    return ok(server.post(f"{API}/datasets", json=ROWS), 201)["id"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"target": "SIZE"}, "linear"),
        ({"target": "two"}, "logistic"),
        ({"target": "kind"}, "softmax"),
        ({"target": "grade", "categorical": "grade"}, "softmax"),
        ({"target": "tags", "separator": "|"}, "multilabel"),
    ],
)
def test_the_automatic_choice_is_the_one_that_training_makes(server, dataset, name, options, expected):
    assert ok(server.get(f"{API}/presets", params={"dataset": dataset, **options}))["automatic"] == expected
    assert train(server, name, dataset=dataset, features="x", **options)["type"] == expected


def test_each_preset_lists_the_options_that_it_takes(server):
    reply = ok(server.get(f"{API}/presets"))
    takers = {
        option: [own["type"] for own in reply["items"] if option in own["options"]]
        for option in ("positive", "separator", "alias")
    }
    assert (takers["positive"], takers["separator"]) == (["logistic"], ["multilabel"])
    assert len(takers["alias"]) == len(reply["items"])
    assert reply["automatic"] is None


def test_a_choice_needs_a_dataset_and_a_target_in_it(server, dataset):
    refused(server.get(f"{API}/presets", params={"target": "x"}), 422, "invalid_request")
    refused(server.get(f"{API}/presets", params={"target": "y", "dataset": dataset}), 422, "unknown_column")
