"""The manual's pages, as the tests read them."""

import re


def blocks(page, language):
    """The page's fenced code whose language matches a pattern."""
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [code for name, code in fenced if re.fullmatch(language, name)]
