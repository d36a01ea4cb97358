from PIL import Image

from seewhy.web.dictionary_report import _by_word
from seewhy.words.dictionary.portraits import VisualWordPortrait


def test_a_word_is_shown_only_by_patches_of_photos_that_have_it():
    fur = Image.new("RGB", (1, 1), "orange")
    coin = Image.new("RGB", (1, 1), "grey")
    words = [("coins", 0.6), ("cat", 0.3), ("stars", 0.2)]
    mixed = VisualWordPortrait(7, 1.0, False, words, [fur, coin], [["cat"], ["coins"]])
    assert _by_word([mixed]) == {"cat": [(7, fur)], "coins": [(7, coin)]}
