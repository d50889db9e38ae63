import jiwer
import pytest

from pytest_migo.plan.plan import ModelEntry
from pytest_migo.transcription.transcript import TranscriptionJob
from tests.support.backend_contract import RESULT_TIMEOUT_SECONDS, BackendContract, ModelUnderTest
from tests.support.toolkits.card_speech import list_clips, write_recording


class ToolkitContract(BackendContract):
    @pytest.fixture(scope="class")
    @classmethod
    def subject(cls, get_tiny_model):
        path = get_tiny_model(cls.file_name)
        spec = f"{cls.backend}:{path.name}"
        return ModelUnderTest(
            entry=ModelEntry(spec=spec, directory=path.parent),
            speech=list_clips(),
            max_wer=0.05,
            variant=ModelEntry(spec=spec, directory=path.parent, options={"max_seconds": "10"}),
        )

    def test_long_recording_increases_wer_by_less_than_one_point(
        self, subject, transcriber, results, tmp_path
    ):
        references = [text for _, text in subject.speech]
        clip_wer = jiwer.wer(references, [result.transcript.text for result in results])
        reference = write_recording(tmp_path / "long.wav", minutes=9)
        (future,) = transcriber.submit_jobs(
            [TranscriptionJob(audio=tmp_path / "long.wav", language="en")]
        )
        recording_wer = jiwer.wer(reference, future.result(RESULT_TIMEOUT_SECONDS).transcript.text)
        print(f"WER of the clips: {clip_wer:.2%}; of the 9-minute recording: {recording_wer:.2%}")
        assert recording_wer - clip_wer < 0.01


class NemoContract(ToolkitContract):
    backend = "nemo"

    def test_each_word_has_timestamps_and_confidence(self, results):
        for result in results:
            words = result.transcript.segments
            assert [word.text for word in words] == result.transcript.text.split()
            assert all(word.confidence > 0 for word in words)
            assert words[-1].end > words[0].start


@pytest.mark.nemo
class TestNemoCtc(NemoContract):
    file_name = "ctc.nemo"


@pytest.mark.nemo
class TestNemoTransducer(NemoContract):
    file_name = "transducer.nemo"


@pytest.mark.espnet
class TestEspnet(ToolkitContract):
    backend = "espnet"
    file_name = "conformer.zip"
