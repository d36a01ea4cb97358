"""The labels of an index's items: giving and undoing verdicts, and listing an item's words.

A verdict is on a whole item. A confirmation is stored at the moment that the user saw, which classifiers then
learn from. A rejection is stored at every moment, since none of them shows the word.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from seewhy.runtime.errors import SeewhyError
from seewhy.words.index import items
from seewhy.words.index.items import MomentVerdict
from seewhy.words.index.scores import moment_probabilities
from seewhy.words.index.snapshot import Snapshot
from seewhy.words.text.lexicon import Lexicon

#: Characters in a word that the user gives a verdict on.
MAX_WORD_LENGTH = 200

#: Where a word of an item comes from: the model, the item's own tags, or a verdict.
Source = Literal["predicted", "own", "confirmed", "rejected"]


@dataclass(frozen=True)
class Tag:
    """A word of an item, with its probability and where it comes from."""

    word: str
    probability: float
    source: Source


def moment_tags(state: Snapshot, moment: int) -> list[Tag]:
    """Return the labels of a moment's item and the words that are predicted for the moment, surest first."""
    state.require(moment)
    lexicon = state.lexicon
    tags = {}
    for word, probability in moment_probabilities(state, moment).items():
        matches = probability >= state.min_probability and not state.withholds(word)
        if matches and lexicon.spelled(word) == word:  # otherwise the owner's spelling replaces it
            tags[word] = Tag(word, probability, "predicted")
    for word, source in sources_by_word(state, moment).items():
        tags[word] = Tag(word, 0.0 if source == "rejected" else 1.0, source)
    return sorted(tags.values(), key=lambda tag: (-tag.probability, tag.word))


def sources_by_word(state: Snapshot, moment: int) -> dict[str, Source]:
    """Return each word that has a label at one moment, with the kind of that label."""
    item = state.item_of(moment)
    verdicts = items.verdicts_on_item(state.sql, item)
    sources: dict[str, Source] = dict.fromkeys(items.tags_of(state.sql, item), "own")
    sources |= {each.word: "confirmed" for each in verdicts if each.fits}
    sources |= {each.word: "rejected" for each in verdicts if not each.fits and each.moment == moment}
    return sources


def sources_by_moment(state: Snapshot, word: str, moments: Iterable[int]) -> dict[int, Source]:
    """Return the kind of label that one word has at each of some moments, or "predicted" for none."""
    rejected = set(items.rejected_moments(state.sql, word).tolist())
    confirmed_items = set(state.items_of(items.confirmed_moments(state.sql, word)).tolist())
    tagged_items = set(items.tagged_items(state.sql, word).tolist())

    def source(moment: int) -> Source:
        """Return the strongest label at a moment. A verdict overrules a tag."""
        if moment in rejected:
            return "rejected"
        if state.item_of(moment) in confirmed_items:
            return "confirmed"
        return "own" if state.item_of(moment) in tagged_items else "predicted"

    return {moment: source(moment) for moment in moments}


def item_verdicts(state: Snapshot) -> list[MomentVerdict]:
    """Return one verdict for each item and word that has any, the latest first. A confirmation wins."""
    chosen: dict[tuple[int, str], MomentVerdict] = {}
    for verdict in items.all_verdicts(state.sql):
        item_and_word = state.item_of(verdict.moment), verdict.word
        earlier = chosen.get(item_and_word)
        if earlier is None or (verdict.fits and not earlier.fits):
            chosen[item_and_word] = verdict
    return list(chosen.values())


def label(state: Snapshot, moments: Sequence[int], text: str, fits: bool | None) -> list[MomentVerdict]:
    """Store a verdict on the words in `text` for the items of `moments`. Returns those that it replaced."""
    seen_by_item = defaultdict(list)
    for moment in dict.fromkeys(moments):
        state.require(moment)
        seen_by_item[state.item_of(moment)].append(moment)
    old = {
        (verdict.moment, verdict.word): verdict.fits
        for item in seen_by_item
        for verdict in items.verdicts_on_item(state.sql, item)
    }

    # A rejection goes to the item's other moments too. Any other verdict clears theirs.
    at_other_moments = False if fits is False else None
    changes = []
    for word in _typed_words(state, text, {word for _, word in old}):
        for item, seen in seen_by_item.items():
            changes += [MomentVerdict(moment, word, fits) for moment in seen]
            for moment in items.moments_of(state.sql, item):
                if moment not in seen and old.get((moment, word)) != at_other_moments:
                    changes.append(MomentVerdict(moment, word, at_other_moments))
    _store(state, changes)
    replaced = [MomentVerdict(moment, word, old.get((moment, word))) for moment, word, _ in changes]
    if fits is False and not state.is_open:
        _forget_mistyped(state, replaced)
    return replaced


def restore(state: Snapshot, replaced: Iterable[MomentVerdict]) -> None:
    """Put back the verdicts that `label` replaced, on those of the moments that the index still has."""
    _store(state, [verdict for verdict in replaced if state.has(verdict.moment)])


def _forget_mistyped(state: Snapshot, replaced: Sequence[MomentVerdict]) -> None:
    """Delete the rejections that have just replaced the last confirmations of an otherwise unknown word.

    Such a word was most likely a typing error. Without an open vocabulary, nothing could predict it either.
    """
    known = set(state.lexicon.words)
    mistyped = {
        (state.item_of(old.moment), old.word) for old in replaced if old.fits and old.word not in known
    }
    for moment, word, _ in replaced:
        if (state.item_of(moment), word) in mistyped:
            items.write_verdict(state.sql, MomentVerdict(moment, word, None))


def _store(state: Snapshot, verdicts: Sequence[MomentVerdict]) -> None:
    """Check the verdicts' words, and write them."""
    for word in {verdict.word for verdict in verdicts}:
        is_text = not any(unicodedata.category(character) in ("Cc", "Cs") for character in word)
        if not is_text or not 0 < len(word) <= MAX_WORD_LENGTH:
            raise SeewhyError(f"a tag is 1 to {MAX_WORD_LENGTH} characters of text")
    for verdict in verdicts:
        items.write_verdict(state.sql, verdict)


def _typed_words(state: Snapshot, text: str, judged_here: set[str]) -> list[str]:
    """Split a line that the user typed into words.

    Known words are spelled as the index spells them, so that "Tigers" is "tiger". New ones stay as typed.
    `judged_here` are the words that the items have verdicts on. Such a word is not split, even at a comma.
    A line without any word gives the empty one, which `_store` refuses.
    """
    text = unicodedata.normalize("NFC", text)
    judged = Lexicon(sorted(items.judged_words(state.sql)))
    whole = judged.spelled(text)
    if whole in judged_here:
        return [whole]
    # Only commas separate words here, though `Lexicon.tags` also splits at semicolons.
    words = [" ".join(text.split())] if ";" in text else state.lexicon.tags(text)
    return [judged.spelled(word) or word for word in words] or [""]
