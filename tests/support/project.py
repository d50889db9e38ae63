"""A user's project in a temporary directory, tested through real `pytest` and `migo` processes."""

import json
import os
import subprocess
import sys
import wave
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import yaml

# Two fake models, which identify clips by their length and log each call.
MODEL = """
import json, pathlib

DIRECTORY = pathlib.Path(__file__).parent
with open(DIRECTORY / "loads.log", "a") as log:
    log.write("loaded\\n")

def look_up_text(name, audio):
    with open(DIRECTORY / "calls.log", "a") as log:
        log.write(f"{name} {len(audio)}\\n")
    text = json.loads((DIRECTORY / f"{name}.json").read_text())[str(len(audio))]
    if text == "RAISE":
        raise ValueError("the decoder gave up")
    return text

def candidate(audio):
    return look_up_text("candidate", audio)

def baseline(audio):
    return look_up_text("baseline", audio)
"""
CANDIDATE_OPTION = "--migo-model=candidate=python:fake:candidate"
SENTENCE = "the quick brown fox jumps over the lazy old dog"


def add_errors(errors, sentence=SENTENCE):
    words = sentence.split()
    return " ".join(["wrong"] * errors + words[errors:])


@dataclass
class ProcessResult:
    code: int
    output: str


class Project:
    def __init__(self, directory):
        self.directory = Path(directory)
        self.hypotheses = {"candidate": {}, "baseline": {}}
        self.clip_count = 0
        self.write_file("pytest.ini", "[pytest]\n")
        self.write_file("fake.py", MODEL)

    def write_file(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def write_plan(self, name="plan.yaml", **document):
        return self.write_file(name, yaml.safe_dump(document, allow_unicode=True, sort_keys=False))

    def create_case(self, name, candidate=SENTENCE, baseline=SENTENCE, text=SENTENCE, **keys):
        """Return a case with real audio, and register both fake models' transcripts of it."""
        self.clip_count += 1
        sample_count = 8000 + 16 * self.clip_count
        path = self.directory / f"{name}.wav"
        with wave.open(str(path), "wb") as audio:
            audio.setparams((1, 2, 16000, 0, "NONE", ""))
            audio.writeframes(b"\x00\x10\x00\xf0" * (sample_count // 2))
        for model, hypothesis in (("candidate", candidate), ("baseline", baseline)):
            self.hypotheses[model][sample_count] = hypothesis
            self.write_file(f"{model}.json", json.dumps(self.hypotheses[model]))
        return {"id": name, "audio": str(path), "text": text, **keys}

    def write_rows(self, name, rows):
        return self.write_file(name, "".join(json.dumps(row) + "\n" for row in rows))

    def write_saved_output(self, name, texts):
        """The spec of a model whose saved output is `texts`, by id."""
        self.write_rows(
            f"{name}.jsonl", [{"id": id_, "pred_text": text} for id_, text in texts.items()]
        )
        return f"{name}=transcripts:{name}.jsonl"

    def run_python(self, *arguments, env=None):
        # Only the plugins under test load, which halves the time that a run takes to start.
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")
        }
        environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200"}
        environment |= {"PYTEST_PLUGINS": "pytest_migo.plugin,xdist.plugin", **(env or {})}
        process = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=self.directory,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        assert "Traceback (most recent call last)" not in process.stdout, process.stdout
        return ProcessResult(process.returncode, process.stdout)

    def run_pytest(self, *arguments, env=None):
        return self.run_python("-m", "pytest", *arguments, env=env)

    def run_gate(self, *arguments, env=None):
        return self.run_pytest("--migo-plan=plan.yaml", *arguments, env=env)

    def run_migo(self, *arguments):
        return self.run_python("-m", "pytest_migo", *arguments)

    def read_results(self, name=".migo/report/results.json"):
        return json.loads((self.directory / name).read_text(encoding="utf-8"))

    def read_gate_statuses(self, metric, name=".migo/report/results.json"):
        gates = self.read_results(name)["gates"]
        return {gate["category"]: gate["status"] for gate in gates if gate["metric"] == metric}

    def read_junit_cases(self, name="junit.xml"):
        return {
            test.get("name"): test
            for test in ElementTree.parse(self.directory / name).iter("testcase")
        }

    def read_log(self, name):
        path = self.directory / f"{name}.log"
        return path.read_text().splitlines() if path.exists() else []
