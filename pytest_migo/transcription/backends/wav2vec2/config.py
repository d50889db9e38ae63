"""The parameters of a CTC checkpoint that decoding needs without importing transformers."""

from pydantic import BaseModel, ConfigDict


class CtcConfig(BaseModel):
    model_config = ConfigDict(frozen=True)

    labels: list[str]  # the text of each label; empty for the blank
    lowercase: bool
    clean_up_spaces: bool
    normalize: bool
    convolutions: list[tuple[int, int]]  # kernel size and stride
    frame_seconds: float

    def count_frames(self, sample_count: int) -> int:
        for kernel_size, stride in self.convolutions:
            sample_count = (sample_count - kernel_size) // stride + 1
        return sample_count
