from pytest_migo.detectors.finding import HALLUCINATION_KINDS
from pytest_migo.metrics.finding_count import FindingCount


class HallucinationCount(FindingCount):
    name = "hallucinations"
    label = "hallucination count"
    column_label = "hallucinations"
    finding_kinds = HALLUCINATION_KINDS
