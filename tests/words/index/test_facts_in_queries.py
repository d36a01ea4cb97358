"""How an open vocabulary's queries are read, where some words name facts."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seewhy import SeewhyError
from seewhy.words.index.parsing import parse
from seewhy.words.index.query import Fact, Operation, facts_of
from seewhy.words.index.tokens import tokenise, without
from seewhy.words.text.lexicon import Lexicon

LISTED = ["cat", "dog", "car", "apple", "people", "elephant"]
LEXICON = Lexicon([*LISTED, "Anna", "Zoë", "Adam"], added=["Adams"], zero_shot=LISTED)


class SomeFacts:
    kinds = ("date", "folder")

    def named(self, text):
        known = {
            "2019": ("date", "filter"),
            "five stars": ("rating", "filter"),
            "sports": ("folder", "name"),
            "phone backup": ("folder", "name"),
            "lisbon 2019": ("folder", "name"),
            "lisbon": ("place", "place"),
            "no man's land": ("folder", "name"),
            "nice": ("place", "place"),
            "apple": ("camera", "incidental"),
        }
        kind, role = known.get(text.lower(), (None, None))
        return [Fact(kind, text, text, role)] if kind else []

    def of_kind(self, kind, text):
        return Fact(kind, text, text)


def written(query):
    """A query as text, with each fact as `kind:label` and each phrase as it is."""
    if isinstance(query, Operation):
        operands = [written(operand) for operand in query.operands]
        return (
            f"NOT {operands[0]}" if query.operator == "NOT" else f"({f' {query.operator} '.join(operands)})"
        )
    return f"{query.kind}:{query.label}" if isinstance(query, Fact) else query


YEAR = "(date:2019 OR 2019)"
LISBON = "(place:Lisbon OR Lisbon)"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Anna, Lisbon, 2019", f"(Anna AND {LISBON} AND {YEAR})"),
        ("a red car in Lisbon taken in 2019", f"({LISBON} AND {YEAR} AND red car)"),
        ("dog five stars", "((rating:five stars OR five stars) AND dog)"),
        ("Lisbon 2019", f"(folder:Lisbon 2019 OR ({LISBON} AND {YEAR}))"),
        ("sports", "(folder:sports OR sports)"),
        ("sports car", "(sports car OR (folder:sports AND car))"),
        ("car Sports", "((folder:Sports OR Sports) AND car)"),
        ("phone", "phone"),
        ("nice car", "(nice car OR (place:nice AND car))"),
        ("car nice", "((place:nice OR nice) AND car)"),
        ("a car so nice", "(a car so nice OR (place:nice AND car so))"),
        ("man in sports gear", "(man in sports gear OR (folder:sports AND man gear))"),
        ("Anna in Lisbon or Nice", f"(Anna AND ({LISBON} OR (place:Nice OR Nice)))"),
        ("Anna or Lisbon", f"(Anna OR {LISBON})"),
        ("No Man's Land", "(folder:No Man's Land OR No Man's Land)"),
        ("photos of Anna", "Anna"),
        ("Show me all my photos of Anna & Lisbon; 2019.", f"((Anna AND {LISBON}) AND {YEAR})"),
        ("apple", "(camera:apple OR apple)"),
        ('"apple"', "apple"),
        ("a red apple", "a red apple"),
        ("dog from date:2019", "(dog AND date:2019)"),
        ("elephant without people in Lisbon", f"(elephant AND NOT people AND {LISBON})"),
        ("dog not in Lisbon", f"(dog AND NOT {LISBON})"),
        ("-2019 a red car", f"(NOT {YEAR} AND a red car)"),
        ("black and white", "black and white"),
        ("a black and white cat", "a black and white cat"),
        ("cat and dog", "(cat AND dog)"),
        ("a red car and a dog", "(a red car AND dog)"),
        ("dog without people and cars", "(dog AND NOT people AND car)"),
        ("dog and not people", "(dog AND NOT people)"),
        ('12" pizza', '12" pizza'),
        ('12” pizza OR "route 66"', '(12" pizza OR route 66)'),
        ("1,000 cranes", "1,000 cranes"),
        ("clock at 10:30", "clock at 10:30"),
        ("Elefant ohne Menschen", "(Elefant AND NOT Menschen)"),
        ("没有人的大象", "(大象 AND NOT 人)"),
        ("大象，没有人", "(大象 AND NOT 人)"),
        ("original sin painting", "original sin painting"),
        ("zoe", "Zoë"),
        ("Adam", "Adam"),
        ("adams", "Adams"),
    ],
)
def test_a_query_means_what_it_says(text, expected):
    assert written(parse(text, LEXICON, SomeFacts())) == expected


PIECES = [
    "dog",
    "red",
    "Lisbon",
    "2019",
    "sports",
    "date:1",
    "in",
    "and",
    "no",
    "OR",
    "NOT",
    "(",
    ")",
    ",",
    "-",
    '"',
]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8))
def test_any_text_is_a_query_or_an_error_and_stays_a_query_without_one_fact(pieces):
    text = " ".join(pieces)
    try:
        query = parse(text, LEXICON, SomeFacts())
    except SeewhyError:
        return
    for fact, _ in facts_of(query):
        rest = without(tokenise(text, LEXICON, SomeFacts()), tokenise(fact.typed, LEXICON, SomeFacts()))
        assert len(rest) < len(text)
        assert not rest or parse(rest, LEXICON, SomeFacts())
