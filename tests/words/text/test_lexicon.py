import pytest

from seewhy.words.text.lexicon import Lexicon


@pytest.mark.parametrize(
    ("typed", "tags"),
    [
        ("Tigers", ["tiger"]),
        ("zoo, India", ["zoo", "India"]),
        (" tigers;  tiger ,, polar-bears", ["tiger", "polar bear"]),
        ("child", ["children"]),
        ("painting", ["painting"]),
        ("paris, texas", ["Paris, Texas"]),
        ("bear", ["bear"]),
        (" , ", []),
    ],
)
def test_a_typed_tag_becomes_the_known_word_that_it_is(typed, tags):
    assert Lexicon(["tiger", "polar bear", "children", "paint", "Paris, Texas"]).tags(typed) == tags


@pytest.mark.parametrize(("known", "typed"), [("Adam", "Adams"), ("Adams", "adam"), ("Brook", "Brooks")])
def test_a_name_is_no_form_of_another(known, typed):
    assert Lexicon([known]).tags(typed) == [typed]


def test_names_stay_apart_in_a_search_and_accents_need_not_be_typed():
    lexicon = Lexicon(["Adam", "Tiger", "Zoe"], added=["Adams", "Zoë", "São João", "Łódź", "がく"])
    assert (lexicon.inflections("Adam"), lexicon.inflections("Adams"), lexicon.find("tigers")) == (
        [],
        [],
        "Tiger",
    )
    assert (lexicon.inflections("Zoe"), lexicon.inflections("Zoë")) == (["Zoë"], [])
    assert [lexicon.find(typed) for typed in ("sao joao", "lodz", "かく")] == ["São João", "Łódź", None]
    assert lexicon.containing("joao") == ["São João"]
