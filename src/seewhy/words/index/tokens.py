"""The text of a query as tokens: words, "phrases", prefixed facts, operators, brackets and commas."""

import re
from collections.abc import Callable
from itertools import product

from seewhy.runtime.errors import SeewhyError
from seewhy.words.index.query import Facts
from seewhy.words.text.lexicon import Lexicon
from seewhy.words.text.vocabulary import is_english

#: Words, operators and brackets in a query.
MAX_TOKENS = 100
#: Words that are passed over, unless they are known words or within a phrase.
FILLERS = frozenset(("a", "an", "and", "&", "the", "at", "by", "in", "of", "on", "to", "with", "is", "are"))
#: Words that say that a date, a place or a folder follows.
PREPOSITIONS = frozenset(("at", "during", "from", "in", "near"))
#: Words that are passed over before a fact, as in "photos taken in 2019".
LEAD_INS = (
    FILLERS
    | PREPOSITIONS
    | {"photo", "photos", "picture", "pictures", "images", "taken", "shot", "rated", "all", "my", "our"}
)

_NEGATIONS = ("not", "no", "without")
#: "Without" in other languages. It negates only in a query that is not all English.
_FOREIGN_NEGATIONS = re.compile(
    "ohne|kein|keine|keinen|nicht|sans|sin|senza|sem|zonder|geen|utan|uten|uden|ilman|bez|fără|tanpa"
    "|без|χωρίς|بدون|ללא"
)
#: Chinese writes no spaces, and puts what is absent after the thing, or before it with 的.
_CHINESE_NEGATION = re.compile(
    r"(?P<before>\w*?)(?:没有|沒有|不带|不帶|不含)(?P<absent>\w*?)(?:的(?P<after>\w*))?"
)
#: After one of these, "not" is a part of a phrase, as in "do not enter".
_BEFORE_PLAIN_NOT = ("do", "does", "did", "shall", "must")
#: Shortly before one of these, "no" is a part of a phrase, as in "no parking sign".
_WRITTEN_ON = ("sign", "signs", "notice", "sticker", "symbol", "poster", "banner", "label")

_QUOTED = r'"(?:[^"]|"")*"'
#: After a digit, a quote stands for inches, and a comma before three more digits for thousands.
_WORD = r'(?:[^\s(),;"，、；（）]|(?<=\d)"|(?<=\d),(?=\d{3}\b))+'
#: A quoted phrase, a bracket, a comma, a stray quote, a minus before a word, or a word.
_TOKEN = rf'{_QUOTED}|[(),;"，、；（）]|-(?=[^\s-])|{_WORD}'
_CURLY_QUOTES = str.maketrans("“”„«»", '"""""')
_PLAIN_PUNCTUATION = {";": ",", "，": ",", "、": ",", "；": ",", "（": "(", "）": ")"}
#: The beginning and the end of a query that is written as a request.
_REQUEST = re.compile(r"^(?:show|find) me (?=\S)|(?<=\w)[.?!]$", re.IGNORECASE)


def tokenise(text: str, lexicon: Lexicon, facts: Facts | None) -> list[str]:
    """Split a query into tokens, with NOT for each negation. A fact's prefix stays with its value."""
    prefixed = [rf"(?i:{kind}):\s*(?:{_QUOTED}|{_WORD})?" for kind in (facts.kinds if facts else ())]
    found = re.findall("|".join([*prefixed, _TOKEN]), text.translate(_CURLY_QUOTES))
    tokens = [_PLAIN_PUNCTUATION.get(token, token) for token in found]
    if len(tokens) > MAX_TOKENS:
        raise SeewhyError(f"the query has more than {MAX_TOKENS} parts; shorten it")

    def is_known(name: str) -> bool:
        return bool(lexicon.spelled(name) or (facts and facts.named(name)))

    result: list[str] = []
    for place, token in enumerate(tokens):
        chinese = _CHINESE_NEGATION.fullmatch(token)
        if _negates(tokens, place, is_known):
            while result and result[-1] != "AND" and result[-1].lower() in FILLERS:  # as in "with no hat"
                result.pop()
            result.append("NOT")
        elif chinese and not is_known(token):
            thing = chinese["before"] + (chinese["after"] or "")
            result += filter(None, [thing, "NOT", chinese["absent"]])
        else:
            result.append(token)
    return result


def without_request(text: str) -> str:
    """Return a query without "show me" before it, or a full stop or a question mark after it."""
    return _REQUEST.sub("", text)


def unquoted(token: str) -> str:
    """Return the text of a token, without the quotes round it if it has any."""
    return token[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, token) else token


def without(tokens: list[str], unwanted: list[str]) -> str:
    """Return a query's text without a row of its tokens, and without what then has nothing to refer to."""
    kept: list[str] = []
    place = 0
    while place < len(tokens):
        if tokens[place : place + len(unwanted)] == unwanted:
            while kept and (kept[-1] in ("NOT", "-") or kept[-1].lower() in LEAD_INS):
                kept.pop()
            place += len(unwanted)
        else:
            _append_if_complete(kept, tokens[place])
            place += 1
    _drop_last_operators(kept)
    text = ""
    for token in kept:
        is_attached = not text or token in (",", ")") or text.endswith("(") or text.split()[-1] == "-"
        text += token if is_attached else f" {token}"
    return text


def _append_if_complete(kept: list[str], token: str) -> None:
    """Add a token, unless it is an operator with no operand before it, or closes empty brackets."""
    if token == ")":
        _drop_last_operators(kept)
        if kept[-1:] == ["("]:
            kept.pop()
            _drop_last_operators(kept)
            return
    elif _joins(token):
        is_either = any(other.upper() == "OR" for other in (*kept[-1:], token))
        if kept and _joins(kept[-1]):
            kept[-1] = "OR" if is_either else token
            return
        if not kept or kept[-1] in ("(", "NOT", "-"):
            return
    kept.append(token)


def _drop_last_operators(kept: list[str]) -> None:
    while kept and (_joins(kept[-1]) or kept[-1] in ("NOT", "-")):
        kept.pop()


def _joins(token: str) -> bool:
    return token.upper() in ("AND", "OR", ",")


def _negates(tokens: list[str], place: int, is_known: Callable[[str], bool]) -> bool:
    """Return whether the token at `place` is a word that stands for NOT."""
    word = tokens[place].lower()
    if _FOREIGN_NEGATIONS.fullmatch(word):
        return not _is_within_phrase(tokens, place, is_known) and not is_english(" ".join(tokens))
    return tokens[place] != "NOT" and word in _NEGATIONS and not _is_within_phrase(tokens, place, is_known)


def _is_within_phrase(tokens: list[str], place: int, is_known: Callable[[str], bool]) -> bool:
    """Return whether the "not", "no" or "without" at `place` is plain text, and no operator."""
    if place == len(tokens) - 1:
        return True
    if place > 0 and tokens[place - 1].lower() in _BEFORE_PLAIN_NOT:
        return True
    is_on_sign = any(token.lower() in _WRITTEN_ON for token in tokens[place + 2 : place + 4])
    if tokens[place].lower() == "no" and is_on_sign:
        return True
    spans = product(range(max(0, place - 3), place + 1), range(place + 1, place + 4))
    return any(is_known(" ".join(tokens[start:stop])) for start, stop in spans)
