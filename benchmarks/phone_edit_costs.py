"""Fits the phone edit costs that `suggest_corrections` uses.

    MIGO_TEST_DATA=... python -m benchmarks.phone_edit_costs \
        > pytest_migo/diagnostics/phone_edit_costs.tsv

The training data is the substitutions of five recognizers on Earnings-21. The loss is contrastive:
a hypothesis word should be closer to its reference word than to sampled negative words.
"""

import numpy as np
import torch

from benchmarks.detectors import SYSTEMS, align_pairs, load_earnings_pairs
from pytest_migo.alignment.scorer import Scorer
from pytest_migo.diagnostics.phonetics import get_log_frequency, load_pronunciations

MAX_PHONE_COUNT = 7
NEGATIVE_COUNT = 40
ROUND_COUNT, STEPS_PER_ROUND, BATCH_SIZE = 3, 200, 200
PHONES = sorted({phone for phones in load_pronunciations().values() for phone in phones.split()})
GAP_INDEX = len(PHONES)


def collect_substitutions():
    """Return the distinct (reference, hypothesis) substitutions between two correct words."""
    scorer, pairs = Scorer(), set()
    for system in SYSTEMS:
        for alignment in align_pairs(scorer, load_earnings_pairs(system)):
            edits = alignment.edits
            for previous, edit, following in zip(edits, edits[1:], edits[2:], strict=False):
                is_isolated = previous.position + 1 < edit.position < following.position - 1
                if edit.kind == "S" and is_isolated:
                    pairs.add((edit.reference, edit.hypothesis))
    return sorted(pair for pair in pairs if is_phonetic_error(*pair))


def is_phonetic_error(reference, hypothesis):
    """Exclude function words and inflections, whose errors are grammatical and not acoustic."""
    pronunciations = [
        load_pronunciations().get(word, "").split() for word in (reference, hypothesis)
    ]
    return (
        all(0 < len(phones) <= MAX_PHONE_COUNT for phones in pronunciations)
        and pronunciations[0] != pronunciations[1]
        and get_log_frequency(hypothesis) < -7
        and not (reference.startswith(hypothesis[:4]) and min(len(reference), len(hypothesis)) > 3)
    )


def encode_words(words):
    rows = [
        [PHONES.index(phone) for phone in load_pronunciations()[word].split()] for word in words
    ]
    return torch.tensor([row + [GAP_INDEX] * (MAX_PHONE_COUNT - len(row)) for row in rows])


def compute_distances(costs, hypotheses, candidates):
    """Return the edit distance from each of `hypotheses` to each word in its `candidates` row."""
    deletion_costs = torch.nn.functional.pad(costs[GAP_INDEX][candidates].cumsum(-1), (1, 0))
    row = deletion_costs
    for phone in hypotheses.T:
        insertions = row + costs[phone, GAP_INDEX][:, None, None]
        phone_costs = costs[phone].gather(1, candidates.flatten(1)).view(candidates.shape)
        substitutions = row[..., :-1] + phone_costs
        row = torch.cat(
            [insertions[..., :1], torch.minimum(insertions[..., 1:], substitutions)], -1
        )
        row = (row - deletion_costs).cummin(-1).values + deletion_costs
    return row[..., -1]


def main():
    torch.manual_seed(0)
    pairs = collect_substitutions()
    words = sorted({reference for reference, _ in pairs})
    word_indices = {word: index for index, word in enumerate(words)}
    word_phones, hypotheses = encode_words(words), encode_words(word for _, word in pairs)
    targets = torch.tensor([word_indices[reference] for reference, _ in pairs])
    log_frequencies = torch.tensor([get_log_frequency(word) for word in words])

    # A cost is the distance between two phone embeddings, plus per-phone and per-pair biases.
    size = GAP_INDEX + 1
    embeddings = (0.3 * torch.randn(size, 8)).requires_grad_()
    phone_biases = torch.zeros(2, size, requires_grad=True)
    pair_biases = torch.zeros(size, size, requires_grad=True)
    base_cost = torch.zeros((), requires_grad=True)
    frequency_weight = torch.zeros((), requires_grad=True)

    def compute_costs():
        distances = ((embeddings[:, None] - embeddings).square().sum(-1) + 1e-6).sqrt()
        costs = 1 + base_cost + distances + phone_biases[0][:, None] + phone_biases[1]
        return (costs + pair_biases + pair_biases.T).clamp(min=0.1) * (1 - torch.eye(size))

    parameters = [embeddings, phone_biases, pair_biases, base_cost, frequency_weight]
    optimizer = torch.optim.Adam(parameters, 0.04)
    for _ in range(ROUND_COUNT):
        # Sample hard negatives under the current costs, and correct with importance weights.
        with torch.no_grad():
            pool = torch.randint(len(words), (len(pairs), 15 * NEGATIVE_COUNT))
            batches = zip(hypotheses.split(BATCH_SIZE), pool.split(BATCH_SIZE), strict=True)
            logits = -0.7 * torch.cat(
                [
                    compute_distances(compute_costs(), batch, word_phones[indices])
                    for batch, indices in batches
                ]
            )
            # The training pairs exclude homophones, so the negatives must too.
            logits = logits.masked_fill(logits == 0, -99)
            samples = torch.multinomial(logits.softmax(1), NEGATIVE_COUNT, replacement=True)
            negatives = pool.gather(1, samples)
            log_weights = -logits.log_softmax(1).gather(1, samples)
            log_weights += np.log(len(words) / 15 / NEGATIVE_COUNT**2)
        candidates = torch.cat([targets[:, None], negatives], 1)
        log_weights = torch.nn.functional.pad(log_weights, (1, 0))
        for _ in range(STEPS_PER_ROUND):
            batch = torch.randint(len(pairs), (BATCH_SIZE,))
            batch_candidates = candidates[batch]
            scores = log_weights[batch] + frequency_weight * log_frequencies[batch_candidates]
            scores = scores - compute_distances(
                compute_costs(), hypotheses[batch], word_phones[batch_candidates]
            )
            penalty = 8 * pair_biases.square().sum() + 3 * phone_biases.square().sum()
            penalty = penalty + embeddings.square().sum()
            optimizer.zero_grad()
            (penalty / len(pairs) - scores.log_softmax(1)[:, 0].mean()).backward()
            optimizer.step()
        optimizer.param_groups[0]["lr"] /= 2

    print(
        "# Edit costs. Rows: hypothesis phones. Columns: reference phones. "
        "From benchmarks/phone_edit_costs.py."
    )
    for phone, row in zip([*PHONES, "-"], compute_costs().tolist(), strict=True):
        print(phone, *(f"{cost:.1f}" for cost in row), sep="\t")


if __name__ == "__main__":
    main()
