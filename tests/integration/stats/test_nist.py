import dataclasses
import json
import re
import shutil
import subprocess

import pytest

from pytest_migo.alignment.counts import Counts, Edit
from pytest_migo.alignment.scorer import Scorer
from pytest_migo.diagnostics.nist_tests import compute_nist_tests
from pytest_migo.stats.nist import NistObservation, run_nist_tests
from tests.support.paired_cases import (
    align_case,
    create_result,
    load_earnings_pairs,
    load_earnings_results,
)

UTTERANCE_WORDS = 25
UTTERANCE_COUNT = 12
# Above about 20 trials, the binomial p-values of sc_stats 1.3 are wrong.
SPEAKER_COUNT = 18

requires_sctk = pytest.mark.skipif(not shutil.which("sctk"), reason="NIST's sctk is not installed")


def iter_utterances(data, system):
    """Yield (id, reference, hypothesis) for the first UTTERANCE_COUNT utterances of each call."""
    scorer = Scorer("whisper")
    for case in load_earnings_results(data, system)[:SPEAKER_COUNT]:
        words = scorer.normalize_words(case.reference_text[:4000], "en")
        reference = words[: UTTERANCE_WORDS * UTTERANCE_COUNT]
        hypothesis = [[word] for word in reference]
        for edit in reversed([edit for edit in case.edits if edit.position < len(reference)]):
            hypothesis[edit.position][: edit.kind != "I"] = edit.hypothesis.split()
        for start in range(0, len(reference), UTTERANCE_WORDS):
            word_range = slice(start, start + UTTERANCE_WORDS)
            texts = (
                " ".join(reference[word_range]),
                " ".join(word for slot in hypothesis[word_range] for word in slot),
            )
            yield f"{case.id}_{start:04}", *(re.sub(r"[^a-z0-9 ]", "x", text) for text in texts)


def run_sclite(directory, name, utterances):
    for side, column in (("ref", 1), (name, 2)):
        (directory / f"{side}.trn").write_text(
            "".join(f"{utterance[column]} ({utterance[0]})\n" for utterance in utterances)
        )
    command = f"sctk sclite -r ref.trn trn -h {name}.trn trn {name} -i spu_id -o sgml stdout -f 0"
    return subprocess.run(
        command.split(), cwd=directory, capture_output=True, text=True, check=True
    ).stdout


def parse_sclite_alignments(sgml):
    for name, path in re.findall(r'<PATH id="\((.*?)\)".*\n(.*)\n', sgml):
        edits, position = [], 0
        for kind in (entry[0] for entry in path.split(":")):
            if kind != "C":
                edits.append(Edit(kind, position, "", "", 0, 0, 0, 0))
            position += kind != "I"
        yield create_result(
            Counts(words=position, insertions=len(edits)),
            id=name,
            category="default",
            speaker=name.partition("_")[0],
            edits=tuple(edits),
        )


def run_sc_stats(directory, sgml, test):
    # sc_stats crashes on the detailed report of the sign test, so use its unified report.
    option, suffix = ("-u", "unified") if test == "sign" else ("-v", test)
    command = f"sctk sc_stats -p -t {test} {option} -n report -O ."
    subprocess.run(
        command.split(), cwd=directory, input=sgml, capture_output=True, text=True, check=True
    )
    report = (directory / f"report.stats.{suffix}").read_text()
    return lambda pattern: float(re.search(pattern + r"\s*(-?\d+(?:\.\d+)?)", report)[1])


@requires_sctk
@pytest.mark.parametrize("systems", [("rev-kaldi", "rev-espnet"), ("amazon", "rev-espnet")])
def test_nist_tests_agree_with_sc_stats(data, tmp_path, systems):
    utterances = [list(iter_utterances(data, system)) for system in systems]
    sgml = [run_sclite(tmp_path, *system) for system in zip("ab", utterances, strict=True)]
    matched_pairs, sign, wilcoxon, mcnemar = compute_nist_tests(
        list(zip(*map(parse_sclite_alignments, sgml), strict=True))
    )

    parse_value = run_sc_stats(tmp_path, "".join(sgml), "mapsswe")
    assert matched_pairs.units == parse_value("# segs:")
    assert matched_pairs.statistic == pytest.approx(-parse_value("Z Stat:"), abs=0.001)
    parse_value = run_sc_stats(tmp_path, "".join(sgml), "sign")
    winner = {"baseline": "a", "candidate": "b", None: "~"}[sign.better]
    assert sign.p_value == pytest.approx(parse_value(rf"\|\s+{winner}\s+<?"), abs=0.001)
    parse_value = run_sc_stats(tmp_path, "".join(sgml), "wilc")
    # sc_stats assigns tied speakers alternately, so their order changes its z slightly.
    assert abs(wilcoxon.statistic) == pytest.approx(abs(parse_value("Z statistic =")), abs=0.1)
    parse_value = run_sc_stats(tmp_path, "".join(sgml), "mcn")
    assert mcnemar.statistic == parse_value(r"a\s+corr\s+\d+\s")

    aligned_cases = [
        [
            align_case(reference=reference, hypothesis=hypothesis, scorer=Scorer("none"), id=name)
            for name, reference, hypothesis in system
        ]
        for system in utterances
    ]
    realigned_test = compute_nist_tests(list(zip(*aligned_cases, strict=True)))[0]
    assert realigned_test.statistic == pytest.approx(matched_pairs.statistic, abs=0.15)


def test_sign_and_wilcoxon_tests_agree_with_scipy(data):
    stats = pytest.importorskip("scipy.stats")
    pairs = load_earnings_pairs(data, "rev-kaldi", "rev-espnet")
    deltas = [candidate.counts.wer - baseline.counts.wer for baseline, candidate in pairs]
    _, sign, wilcoxon, _ = compute_nist_tests(pairs)
    assert (sign.statistic, sign.better, wilcoxon.better) == (34, "baseline", "baseline")
    assert sign.p_value == pytest.approx(stats.binomtest(34, 44).pvalue)
    assert wilcoxon.p_value == pytest.approx(stats.wilcoxon(deltas, method="approx").pvalue)


@pytest.mark.parametrize(("worse_count", "better_count"), [(3, 12), (5, 5), (60, 90), (4900, 5100)])
def test_mcnemar_agrees_with_scipy(worse_count, better_count):
    stats = pytest.importorskip("scipy.stats")
    slots = [([], [1, 3])] * worse_count + [([1], [])] * better_count + [([1], [1, 3, 5]), ([], [])]
    mcnemar = run_nist_tests([NistObservation(0, 9, *pair) for pair in slots])[3]
    expected = stats.binomtest(worse_count, worse_count + better_count).pvalue
    assert mcnemar.p_value == pytest.approx(expected)
    assert mcnemar.better == ("candidate" if expected < 0.05 else None)


@pytest.mark.parametrize("texts", [[], [("a b", "a b")], [("a b", "a")], [("", "a")]])
def test_small_samples_are_not_significant(texts):
    pairs = [
        (
            align_case(reference=reference, hypothesis=reference),
            align_case(reference=reference, hypothesis=hypothesis),
        )
        for reference, hypothesis in texts
    ]
    tests = compute_nist_tests(pairs)
    assert [test.better for test in tests] == [None] * 4
    json.dumps([dataclasses.asdict(test) for test in tests], allow_nan=False)
