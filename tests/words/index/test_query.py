import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seewhy import SeewhyError
from seewhy.words.index.parsing import parse
from seewhy.words.index.query import Operation, evaluate, words_of
from seewhy.words.text.lexicon import Lexicon, UnknownWord

WORDS = ["cat", "dog", "sky", "new", "York", "New York", "black and white", "close-up", "Zürich", "東京"]
LEXICON = Lexicon([*WORDS, "rock (music)", '5" nail', "<b>x</b>"])


def shape(query):
    return query if isinstance(query, str) else (query.operator, *map(shape, query.operands))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CAT", "cat"),
        ("cats", "cat"),
        ("cat dog", ("AND", "cat", "dog")),
        ("cat, dog", ("AND", "cat", "dog")),
        ("a cat in the sky", ("AND", "cat", "sky")),
        ("cat and dog", ("AND", "cat", "dog")),
        ("cat OR dog sky", ("OR", "cat", ("AND", "dog", "sky"))),
        ("(cat or dog) AND sky", ("AND", ("OR", "cat", "dog"), "sky")),
        ("cat NOT dog", ("AND", "cat", ("NOT", "dog"))),
        ("cat -dog", ("AND", "cat", ("NOT", "dog"))),
        ("NOT (cat OR dog)", ("NOT", ("OR", "cat", "dog"))),
        ("a cat without a dog", ("AND", "cat", ("NOT", "dog"))),
        ("cat with no dogs", ("AND", "cat", ("NOT", "dog"))),
        ("cat not dog", ("AND", "cat", ("NOT", "dog"))),
        ("no cats", ("NOT", "cat")),
        ("close-up cat", ("AND", "close-up", "cat")),
        ("new york cat", ("AND", "New York", "cat")),
        ("new AND york", ("AND", "new", "York")),
        ("“new york” sky", ("AND", "New York", "sky")),
        ("black and white cat", ("AND", "black and white", "cat")),
        ('sky OR "cat dog"', ("OR", "sky", ("AND", "cat", "dog"))),
        ("zu\u0308rich OR 東京", ("OR", "Zürich", "東京")),
        ("rock (music)", "rock (music)"),
        ('"5"" nail" <b>x</b>', ("AND", '5" nail', "<b>x</b>")),
    ],
)
def test_queries(text, expected):
    assert shape(parse(text, LEXICON)) == expected


@pytest.mark.parametrize("text", ["do not enter sign", "a no parking sign", "no smoking notice"])
def test_what_a_sign_says_is_one_phrase(text):
    assert parse(text, Lexicon(["sign"], zero_shot=["sign"])) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cat AND", "ends where a word"),
        ("OR cat", "has OR where a word"),
        ("(cat", r"\( without"),
        ("cat)", r"\) without"),
        ('"cat', "quote that is not closed"),
        ("(" * 5000, "more than 100 parts"),
    ],
)
def test_malformed_queries_are_explained(text, message):
    with pytest.raises(SeewhyError, match=message):
        parse(text, LEXICON)


def test_an_unknown_word_gets_the_nearest():
    with pytest.raises(UnknownWord, match="'zurch' is not a known word; the nearest are Zürich"):
        parse("cat OR zurch", LEXICON)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(["cat", "new", "york", "AND", "or", "NOT", "(", ")", '"', "-", ",", " "])))
def test_any_text_is_a_query_or_a_clear_error(pieces):
    try:
        words = dict(words_of(parse(" ".join(pieces), LEXICON)))
    except SeewhyError as error:
        words = {"cat": str(error)}
    assert words.keys() <= set(WORDS)


def test_scores_are_probabilities_and_matching_is_logic():
    columns = {"cat": np.array([0.9, 0.6, 0.1]), "dog": np.array([0.2, 0.6, 0.1])}

    def run(operator, *operands):
        return evaluate(Operation(operator, operands), lambda word: (columns[word], columns[word] >= 0.5))

    for (scores, matches), expected, hits in [
        (run("AND", "cat", "dog"), [0.18, 0.36, 0.01], [False, True, False]),
        (run("OR", "cat", "dog"), [0.92, 0.84, 0.19], [True, True, False]),
        (run("NOT", "dog"), [0.8, 0.4, 0.9], [True, False, True]),
    ]:
        assert (scores.tolist(), matches.tolist()) == (pytest.approx(expected), hits)


BIRDS = ["Black footed Albatross", "Sooty_Albatross"]
PARTS = Lexicon([*BIRDS, "black", "hot", "hot dog", "dog", "rain", "glass", "glasses"], added=["raining"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("albatrosses", ("OR", "Sooty_Albatross", "Black footed Albatross")),
        ("Black-footed", BIRDS[0]),
        ("black footed", BIRDS[0]),
        ('"black footed"', BIRDS[0]),
        ("black-footed albatross", BIRDS[0]),
        ("sooty albatross dog", ("AND", BIRDS[1], "dog")),
        ("hot dogs", "hot dog"),
        ("hot, dogs", ("AND", "hot", "dog")),
        ("dog", "dog"),
        ("rain", ("OR", "rain", "raining")),
        ("raining", ("OR", "raining", "rain")),
        ("glasses", "glasses"),
    ],
)
def test_a_part_of_a_tag_finds_it(text, expected):
    assert shape(parse(text, PARTS)) == expected


ZERO_SHOT = ["beach", "albatross", "sea lion"]
OPEN = Lexicon([*ZERO_SHOT, "car", "sea", "lion", "Anna", "hot dog", "Sooty Albatross"], zero_shot=ZERO_SHOT)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the beaches", "beach"),
        ("a red car", "a red car"),
        ("Hund im Schnee OR 猫 -car", ("OR", "Hund im Schnee", ("AND", "猫", ("NOT", "car")))),
        ("a lion in a car", ("AND", "lion", "car")),
        ('"a lion in a car"', "a lion in a car"),
        ("sea lions", "sea lion"),
        ("snow, fog", ("AND", "snow", "fog")),
        ("Anna on a red sofa", ("AND", "Anna", "red sofa")),
        ("albatross", ("OR", "Sooty Albatross", "albatross")),
        ("dog", ("OR", "hot dog", "dog")),
    ],
)
def test_an_open_vocabulary_takes_any_phrase(text, expected):
    assert shape(parse(text, OPEN)) == expected
