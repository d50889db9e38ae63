"""Loads a plan file into a `Plan`."""

import json
import os
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import get_args

from pytest_migo.core.case import Case, Degradation, format_group_name
from pytest_migo.core.errors import UsageError, format_suggestion, prefix_usage_errors
from pytest_migo.plan.entries import iterate_cases
from pytest_migo.plan.original import convert_mi_go_plan
from pytest_migo.plan.plan import (
    MODEL_NAME,
    Alert,
    AlertKind,
    Causes,
    Download,
    EnvironmentSpec,
    Lexicon,
    ModelEntry,
    Plan,
    Rules,
    Thresholds,
)
from pytest_migo.plan.schema import (
    AlertSection,
    CausesSection,
    ConditionSection,
    EnvironmentSection,
    LexiconSection,
    PlanFile,
    WordListSource,
    validate_plan,
)
from pytest_migo.plan.thresholds import get_default_thresholds, resolve_overall_thresholds
from pytest_migo.plan.yaml_parser import MarkedMapping, parse_yaml
from pytest_migo.readers.case_ids import disambiguate_channels
from pytest_migo.readers.text_files import read_text
from pytest_migo.readers.validation import check_columns, check_unique_ids, check_utf8_name
from pytest_migo.readers.word_lists import read_word_list
from pytest_migo.support.variables import resolve_path

MAX_PLAN_MB = 32
MAX_CORPUS_MB = 256

# JSON escapes a character above U+FFFF as a surrogate pair, which YAML rejects.
_ESCAPED_SURROGATE_PAIR = re.compile(r"\\\\|(\\ud[89ab]..\\ud[c-f]..)", re.IGNORECASE)


def load_plan(path: Path, *, text: str | None = None) -> Plan:
    """Read and validate a plan, with its manifests and references, without network access.

    If `text` is given, it replaces the content of `path`, which need not exist.
    """
    document = validate_plan(_read_tree(path) if text is None else parse_yaml(text, str(path)))
    path = Path(os.path.abspath(path))
    check_utf8_name(str(path))
    directory = path.parent
    clean_cases = disambiguate_channels(list(iterate_cases(document, directory)))
    check_unique_ids(clean_cases)
    category_thresholds = _resolve_category_thresholds(document, clean_cases)
    cases, conditions, thresholds = list(clean_cases), {}, dict(category_thresholds)
    for name, condition in document.conditions.items():
        with prefix_usage_errors(document.source["conditions"].origins[name]):
            conditions[name] = degradation = _build_degradation(name, condition, directory)
            categories = _select_categories(condition, category_thresholds)
            for category in categories:
                if (group := format_group_name(category, name)) in thresholds:
                    raise UsageError(
                        f"'{group}' is also the name of a category. "
                        "Rename the category or the condition."
                    )
                thresholds[group] = {**thresholds[category], **condition.thresholds}
        cases += [
            replace(case, condition=name, degradation=degradation)
            for case in clean_cases
            if case.category in categories
        ]
    return Plan(
        name=document.name or path.stem,
        path=path,
        cases=tuple(cases),
        rules=_build_rules(document, directory, thresholds, clean_cases),
        models=_build_models(document, directory),
        baseline=_build_baseline(document, directory),
        conditions=conditions,
        causes=_build_causes(document.causes, directory),
        alerts=tuple(map(_build_alert, document.alerts)),
        download=Download(**document.download.get_derived_values()),
    )


def load_alerts(path: Path) -> list[Alert]:
    """Load only the alerts of the plan at `path`. The plan's data files need not exist."""
    return [_build_alert(section) for section in validate_plan(_read_tree(path)).alerts]


def _read_tree(path: Path) -> MarkedMapping:
    text = read_text(path, file_kind="plan", max_size_mb=MAX_PLAN_MB)
    if path.suffix.lower() == ".json":
        text = _convert_json_to_yaml(text, path)
    tree = parse_yaml(text, str(path))
    if not isinstance(tree, MarkedMapping):
        raise UsageError(
            f"{path}:1: a plan must be a mapping with 'cases' or 'categories'. "
            "Create one with `migo init`."
        )
    return tree


def _convert_json_to_yaml(text: str, path: Path) -> str:
    """Convert a Mi-Go plan to the plan schema. Other JSON is YAML, except for surrogate pairs."""
    try:
        document = json.loads(text)
    except RecursionError:
        return text  # `parse_yaml` reports the nesting limit.
    except ValueError as error:
        raise UsageError(f"{path}: not valid JSON: {error}.") from error
    with prefix_usage_errors(str(path)):
        converted_plan = convert_mi_go_plan(document) if isinstance(document, dict) else None
    if converted_plan is not None:
        text = json.dumps(converted_plan)
    return _ESCAPED_SURROGATE_PAIR.sub(
        lambda match: json.loads(f'"{match[1]}"') if match[1] else match[0], text
    )


def _resolve_category_thresholds(document: PlanFile, cases: list[Case]) -> dict[str, Thresholds]:
    """Merge the default, plan and category thresholds. Reject a category without cases."""
    overrides: dict[str, Thresholds] = {case.category: {} for case in cases}
    for name, category in document.categories.items():
        if name not in overrides:
            hint = format_suggestion(name, overrides.keys() - document.categories.keys())
            raise UsageError(
                f"{document.source['categories'].origins[name]}: category '{name}' has no cases. "
                f"Add a case under 'cases', or remove the category. {hint}".strip()
            )
        overrides[name] = category.thresholds
    if not cases:
        raise UsageError(
            f"{document.get_origin()}: the plan has no cases. Add a case under 'cases'."
        )
    remote_categories = {case.category for case in cases if case.remote}
    return {
        name: {
            **get_default_thresholds(has_remote_cases=name in remote_categories),
            **document.thresholds,
            **thresholds,
        }
        for name, thresholds in overrides.items()
    }


def _select_categories(condition: ConditionSection, categories: Collection[str]) -> Collection[str]:
    for name in condition.categories or ():
        if name not in categories:
            raise UsageError(
                f"there is no category '{name}'. {format_suggestion(name, categories)}"
            )
    return dict.fromkeys(condition.categories or categories)


def _build_degradation(name: str, condition: ConditionSection, directory: Path) -> Degradation:
    keys = condition.get_explicit_keys()
    for key, required_key in (("noise", "snr"), ("bitrate", "codec")):
        if key in keys and required_key not in keys:
            raise UsageError(f"condition '{name}' sets '{key}', which requires '{required_key}'.")
    options = condition.get_derived_values()
    if condition.noise in ("white", "pink", "brown"):
        options["noise"] = condition.noise
    elif condition.noise is not None:
        options["noise"] = path = resolve_path(condition.noise, directory)
        if not path.is_file():
            raise UsageError(
                f"'noise' must be white, pink, brown or an audio file, but {path} does not exist."
            )
    degradation = Degradation(**options)
    if not name or degradation == Degradation(seed=degradation.seed):
        raise UsageError(
            f"condition '{name}': a condition needs a name, "
            "and one of snr, reverb, telephone, codec, speed or gain."
        )
    return degradation


def _build_rules(
    document: PlanFile, directory: Path, thresholds: dict[str, Thresholds], cases: list[Case]
) -> Rules:
    options = document.get_derived_values()
    overall = resolve_overall_thresholds(document.overall, document.thresholds)
    options["cer"] |= any(group.get("cer") is not None for group in (overall, *thresholds.values()))
    check_columns(options["group_by"], cases, document.get_origin("group_by"))
    with prefix_usage_errors(document.get_origin("lexicon")):
        options["lexicon"] = _build_lexicon(document.lexicon, directory)
    with prefix_usage_errors(document.get_origin("keywords")):
        options["keywords"] = _load_words(document.keywords, directory, "keyword list")
    with prefix_usage_errors(document.get_origin("seen_speakers")):
        if (speakers := document.seen_speakers) is not None:
            options["seen_speakers"] = _load_words(speakers, directory, "speaker list")
    keep_hesitations = document.hesitations == "keep"
    return Rules(
        keep_hesitations=keep_hesitations, thresholds=thresholds, overall=overall, **options
    )


def _load_words(source: WordListSource, directory: Path, file_kind: str) -> tuple[str, ...]:
    if isinstance(source, str):
        return read_word_list(resolve_path(source, directory), file_kind=file_kind)
    return tuple(source)


def _build_lexicon(section: LexiconSection, directory: Path) -> Lexicon:
    allowed_words = _load_words(section.allow, directory, "word list")
    if section.prune:
        path = resolve_path(section.prune, directory)
        corpus = read_text(path, file_kind="corpus", max_size_mb=MAX_CORPUS_MB).lower()
        allowed_words += tuple(sorted({match[0] for match in re.finditer(r"\w+", corpus)}))
    return Lexicon(
        level=None if section.level == "none" else section.level,
        add=_load_words(section.add, directory, "lexicon (severe, children or a file)"),
        allow=allowed_words,
    )


def _build_models(document: PlanFile, directory: Path) -> dict[str, ModelEntry]:
    models = {}
    for name, section in document.models.items():
        origin = document.source["models"].origins[name]
        if not MODEL_NAME.fullmatch(name):
            raise UsageError(
                f"{origin}: the model name '{name}' may contain only letters, digits, _, . and -."
            )
        # The round trip replaces the parser's marked containers by plain ones.
        options = json.loads(json.dumps(section.get_derived_values()))
        options["environment"] = section.environment
        if isinstance(section.environment, EnvironmentSection):
            options["environment"] = EnvironmentSpec(**section.environment.get_derived_values())
        models[name] = ModelEntry(name=name, directory=directory, origin=origin, **options)
    return models


def _build_baseline(document: PlanFile, directory: Path) -> ModelEntry | None:
    if not (spec := document.baseline):
        return None
    return ModelEntry(spec=spec, directory=directory, origin=document.get_origin("baseline"))


def _build_causes(section: CausesSection, directory: Path) -> Causes:
    vocabulary = None
    if section.vocabulary:
        with prefix_usage_errors(section.get_origin("vocabulary")):
            vocabulary = frozenset(_load_words(section.vocabulary, directory, "vocabulary"))
    return Causes(vocabulary=vocabulary, **section.get_derived_values())


def _build_alert(section: AlertSection) -> Alert:
    origin, valid_kinds = section.get_origin(), get_args(AlertKind)
    kinds = [kind for kind in valid_kinds if kind in section.get_explicit_keys()]
    if len(kinds) != 1:
        raise UsageError(f"{origin}: an alert must have exactly one of {', '.join(valid_kinds)}.")
    address = getattr(section, kinds[0])
    return Alert(kind=kinds[0], address=address, origin=origin, **section.get_derived_values())
