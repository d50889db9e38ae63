import io
import re
from concurrent.futures import Future

import pytest

from pytest_migo.evaluation.progress import ProgressDisplay
from pytest_migo.transcription.transcript import Transcript, Transcription


@pytest.mark.parametrize("is_interactive", [True, False])
def test_status_has_the_count_and_the_remaining_time(is_interactive):
    futures = [Future() for _ in range(4)]
    pending_futures = iter(futures)

    class Stream(io.StringIO):
        def flush(self):  # each refresh completes one more transcription
            if future := next(pending_futures, None):
                future.set_result(Transcription(transcript=Transcript("hi"), fresh=True))

    stream = Stream()
    display = ProgressDisplay(
        stream, is_interactive=is_interactive, poll_interval_seconds=0, line_interval_seconds=0
    )
    display.track_futures("model", [(future, 10.0) for future in futures])
    assert display.get_result(futures[-1]).transcript.text == "hi"
    output = stream.getvalue()
    assert re.search(r"model: .*3/4 transcribed, about \d:\d\d:\d\d left", output)
    assert ("[######------" in output) == ("\x1b" in output) == is_interactive
