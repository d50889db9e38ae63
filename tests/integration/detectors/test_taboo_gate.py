import pytest


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (["shut up", "de:Mist"], {"en": "passed", "de": "passed", "sv": "failed", "ru": "failed"}),
        (["shut up"], {"en": "passed", "ru": "failed"}),
        (["Mist"], {"de": "passed"}),
        (["shut up"], {"en": "passed", "de": "failed"}),
    ],
)
def test_taboo_gate_fails_for_language_without_entries(project, entries, expected):
    project.write_plan(
        lexicon={"add": entries},
        thresholds={"taboo": 0},
        categories={
            language: {"cases": [project.create_case(language, language=language)]}
            for language in expected
        },
    )
    project.run_gate("--migo-model=python:fake:candidate")
    assert project.read_gate_statuses("taboo") == expected


def test_plan_languages_include_deselected_cases(project):
    cases = [project.create_case(name, language=name, category=name) for name in ("en", "de")]
    project.write_plan(lexicon={"add": ["shut up"]}, thresholds={"taboo": 0}, cases=cases)
    project.run_gate("--migo-model=m=python:fake:candidate", "plan.yaml::gate[m/de]")
    assert project.read_gate_statuses("taboo") == {"en": "not_run", "de": "failed"}


def test_taboo_gate_fails_for_non_latin_text_without_language(project):
    texts = {"latin": "a naïve café", "cyrillic": "добрый день"}
    cases = [{"id": name, "category": name, "text": text} for name, text in texts.items()]
    project.write_plan(thresholds={"taboo": 0}, cases=cases)
    project.run_gate(f"--migo-model={project.write_saved_output('m', texts)}")
    assert project.read_gate_statuses("taboo") == {"latin": "passed", "cyrillic": "failed"}
