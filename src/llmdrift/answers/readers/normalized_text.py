"""The exact-match rule of SQuAD, which Chen, Zaharia and Zou (2023) apply to ARC."""

import re
import string

from llmdrift.answers.base import Reader
from llmdrift.records import Reading

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


class NormalizedText(Reader):
    """The whole reply in lower case, without punctuation, articles or extra white space."""

    takes_any_text = True

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        words = _ARTICLE.sub(" ", reply.lower().translate(_NO_PUNCTUATION)).split()
        return Reading(" ".join(words) or None)


READER = NormalizedText
