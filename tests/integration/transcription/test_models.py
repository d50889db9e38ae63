import subprocess
import sys

SCRIPT = """
import pathlib, sys
from pytest_migo.plan.plan import ModelEntry
from pytest_migo.transcription.models import locate_model
from pytest_migo.transcription.settings import Settings
from pytest_migo.transcription.specs import parse_model

spec = parse_model(ModelEntry(spec="transcripts:out.jsonl", directory=pathlib.Path()))
locate_model(spec, Settings(cache="cache")).match_saved_transcripts([])
sys.exit("numpy" in sys.modules)
"""


def test_saved_output_does_not_import_numpy(tmp_path):
    (tmp_path / "out.jsonl").write_text('{"id": "a", "pred_text": "text"}')
    assert subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path).returncode == 0
