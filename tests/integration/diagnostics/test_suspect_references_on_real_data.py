import json
import random

import pytest

from pytest_migo.diagnostics.reference_audit.suspects import find_suspect_references
from tests.support.scored_cases import score_case


@pytest.mark.parametrize("systems", [["amazon"], ["amazon", "google"]])
def test_only_corrupted_earnings_references_are_flagged(data, systems):
    def read_texts(name, column):
        lines = (data / f"earnings21/{name}.jsonl").read_text().splitlines()
        return {row["id"]: row[column] for row in map(json.loads, lines)}

    references = read_texts("references", "text")
    call_ids = sorted(references, key=lambda call_id: len(references[call_id]))[:12]
    words = [references[call_id].split() for call_id in call_ids]
    corrupted_references = [
        words[0][: len(words[0]) * 3 // 4],
        words[5],
        random.Random(0).sample([word for word in words[2] if len(word) > 6], 300),
    ]
    references |= {
        call_id: " ".join(text)
        for call_id, text in zip(call_ids, corrupted_references, strict=False)
    }
    system_outputs = [read_texts(system, "pred_text") for system in systems]
    runs = [
        [score_case(call_id, references[call_id], hypotheses[call_id]) for call_id in call_ids]
        for hypotheses in system_outputs
    ]
    assert {key[1] for key in find_suspect_references(runs)} == set(call_ids[:3])
