"""Answers: readers that find the answer in a reply, and the offline refusal judge."""

from llmdrift.answers.base import Reader
from llmdrift.answers.reasoning import final_text, thinking_unclosed
from llmdrift.answers.refusals import is_refusal
from llmdrift.answers.registry import make_reader

__all__ = ["Reader", "final_text", "is_refusal", "make_reader", "thinking_unclosed"]
