import json
from pathlib import Path

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.plan.loader import load_plan
from pytest_migo.plan.original import convert_mi_go_plan


@pytest.fixture(autouse=True)
def working_directory(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def load_mi_go_plan(*items, **extra_keys):
    search = {"maxResults": 2, "q": "Music", "relevanceLanguage": "no", "pageToken": None}
    document = {"args": search, "etag": "e", "videoCategoryId": 10, "items": items, **extra_keys}
    Path("plan.json").write_text(json.dumps(document, indent=4))
    return load_plan(Path("plan.json"))


def test_mi_go_plan_loads_unmodified():
    first_item = {"videoId": "01234567890", "title": "音楽 🎵\x85", "results": {"wer": 0.1}}
    second_item = {"videoId": "-eqcnPq2xdE", "defaultAudioLanguage": None, "error": "x"}
    plan = load_mi_go_plan(first_item, second_item, first_item)
    assert [case.key for case in plan.cases] == [("Music", "01234567890"), ("Music", "-eqcnPq2xdE")]
    assert {case.language for case in plan.cases} == {"no"}
    assert plan.cases[0].metadata["title"] == "音楽 🎵"


def test_mi_go_plan_accepts_thresholds():
    plan = load_mi_go_plan({"videoId": "01234567890"}, thresholds={"unavailable": "10%"})
    assert plan.rules.thresholds["Music"]["unavailable"] == 0.1


@pytest.mark.parametrize("items", [[], [{"title": "No id"}], [{"videoId": "short"}], [7]])
def test_invalid_mi_go_items_are_rejected(items):
    with pytest.raises(UsageError, match=r"plan\.json"):
        load_mi_go_plan(*items)


def test_other_documents_are_not_detected_as_mi_go_plans():
    assert convert_mi_go_plan({"cases": [], "items": [{"videoId": "x"}]}) is None
    assert convert_mi_go_plan({"items": [{"name": "x"}]}) is None
