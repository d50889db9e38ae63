"""Synthesizes the audio for manifest.jsonl with Piper. Requires `pip install piper-tts`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    suite_directory = Path(__file__).parent
    sys.path.insert(0, str(suite_directory.parent / "quickstart"))
    from make_audio import synthesize_manifest

    synthesize_manifest(suite_directory)
