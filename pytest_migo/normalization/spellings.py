"""Applies the user-defined word and phrase equivalences of the `spellings` option."""

from collections.abc import Callable, Mapping

from pytest_migo.normalization.tokens import Replacement, Token, TokenizedText


class Spellings:
    def __init__(
        self, spellings: Mapping[str, str], normalize: Callable[[str], TokenizedText]
    ) -> None:
        """Index `spellings`. `normalize` is applied to each entry, so case and formatting are
        ignored.
        """
        forms: dict[tuple[str, ...], list[Token]] = {}
        # A union-find forest: chains and cycles of entries resolve to one canonical form.
        parents: dict[tuple[str, ...], tuple[str, ...]] = {}

        def register_form(text: str) -> tuple[str, ...]:
            tokenized_text = normalize(text)
            form = tuple(tokenized_text.get_words())
            forms.setdefault(form, tokenized_text.tokens)
            return find_root(form)

        def find_root(form: tuple[str, ...]) -> tuple[str, ...]:
            while form in parents:
                form = parents[form]
            return form

        for variant, preferred_spelling in spellings.items():
            source, target = register_form(variant), register_form(preferred_spelling)
            if source and source != target:
                parents[source] = target
        self._replacements = {form: forms[find_root(form)] for form in parents}
        # Map a canonical phrase to itself, so that a variant inside it is not replaced.
        self._replacements |= {form: forms[form] for form in forms if form and form not in parents}
        self._first_words = {form[0] for form in self._replacements}
        self._lengths = sorted({len(form) for form in self._replacements}, reverse=True)

    def apply_spellings(self, tokenized_text: TokenizedText) -> TokenizedText:
        words = tokenized_text.get_words()
        replacements, cursor = [], 0
        for index, text in enumerate(words):
            if text not in self._first_words or index < cursor:
                continue
            for length in self._lengths:
                form = tuple(words[index : index + length])
                if (tokens := self._replacements.get(form)) is not None:
                    cursor = index + len(form)
                    if tuple(token.word for token in tokens) != form:
                        replacements.append(Replacement(index, cursor, tokens))
                    break
        return tokenized_text.apply_replacements(replacements)
