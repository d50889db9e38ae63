"""The tokenizer and training loop of the tiny NeMo and ESPnet models.

The models are overfitted to five clips. They test the integration, not accuracy.
"""

import numpy as np
import sentencepiece
import torch
from torch.nn.utils.rnn import pad_sequence

from tests.support.toolkits.card_speech import concatenate_random_clips, list_clips


def train_tokenizer(output_directory):
    """Write tokenizer.model and tokenizer.vocab, and return the tokenizer."""
    output_directory.mkdir(parents=True, exist_ok=True)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([reference for _, reference in list_clips()]),
        model_prefix=str(output_directory / "tokenizer"),
        model_type="bpe",
        vocab_size=48,
        # A transducer cannot distinguish the token that it last emitted from a repetition of it,
        # so "five five" must not be tokenized as two identical tokens.
        max_sentencepiece_length=4,
        hard_vocab_limit=False,
        bos_id=-1,
        eos_id=-1,
        minloglevel=2,
    )
    return sentencepiece.SentencePieceProcessor(str(output_directory / "tokenizer.model"))


def _pad_batch(rows):
    tensors = [torch.as_tensor(row) for row in rows]
    return pad_sequence(tensors, batch_first=True), torch.tensor([len(row) for row in rows])


def train_parameters(parameters, compute_loss, encode_text, step_count, learning_rate=0.004):
    """Minimize `compute_loss(audio, audio_lengths, tokens, token_lengths)` on random batches."""
    torch.set_num_threads(1)
    parameters = list(parameters)
    rng = np.random.default_rng(0)
    optimizer = torch.optim.AdamW(parameters, learning_rate, fused=True)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, learning_rate, total_steps=step_count
    )
    for step in range(step_count):
        clip_count = 1 if step < step_count // 4 else 1 + step % 3
        examples = [concatenate_random_clips(rng, clip_count) for _ in range(4)]
        audio, texts = zip(*examples, strict=True)
        tokens = [encode_text(text) for text in texts]
        optimizer.zero_grad()
        compute_loss(*_pad_batch(audio), *_pad_batch(tokens)).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 5)
        optimizer.step()
        scheduler.step()
