"""Durations that are published together fall where prometheus-client would put them one by one."""

from prometheus_client import Histogram

from service.api import metrics


def samples(histogram):
    [family] = histogram.collect()
    return [(own.labels.get("le"), own.value) for own in family.samples if not own.name.endswith("_created")]


def test_published_durations_agree_with_observed_ones():
    durations = [0.0, 0.0005, 0.00051, 0.3, 0.3, 60.0, 61.0]
    observed = Histogram("observed", "", buckets=metrics._BUCKETS, registry=None)
    for seconds in durations:
        observed.observe(seconds)
    metrics._durations["GET", "/published", 200] += durations
    metrics.publish_counts()
    metrics.publish_counts()
    assert samples(metrics._seconds.labels("GET", "/published")) == samples(observed)
