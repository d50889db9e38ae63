"""All metrics. Threshold keys, aggregates and report columns are derived from this list."""

from collections.abc import Mapping
from pkgutil import resolve_name

from pytest_migo.metrics.base import Metric

# Append new metrics: the order of the threshold keys is part of the stored digest of a plan.
_METRIC_CLASSES = (
    "pytest_migo.metrics.wer:WordErrorRate",
    "pytest_migo.metrics.cer:CharacterErrorRate",
    "pytest_migo.metrics.median_wer:MedianWordErrorRate",
    "pytest_migo.metrics.case_wer:MaxWordErrorRate",
    "pytest_migo.metrics.unavailable:UnavailableRate",
    "pytest_migo.metrics.taboo:TabooCount",
    "pytest_migo.metrics.hallucinations:HallucinationCount",
    "pytest_migo.metrics.keyword_recall:KeywordRecall",
    "pytest_migo.metrics.rtf:RealTimeFactor",
    "pytest_migo.metrics.keyword_precision:KeywordPrecision",
    "pytest_migo.metrics.language_accuracy:LanguageAccuracy",
)

METRICS: Mapping[str, Metric] = {
    metric_class.name: metric_class() for metric_class in map(resolve_name, _METRIC_CLASSES)
}

# Gates that are not metrics. results.json names them in the same field.
UNSCORED = "unscored"
REGRESSION = "regression"
