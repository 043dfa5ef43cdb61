"""A comparison page for the site."""

from dataclasses import dataclass

from llmdrift import privacy
from llmdrift.comparison import Comparison
from llmdrift.reports.html import render_public


@dataclass(frozen=True)
class Privacy:
    include_text: bool
    show_sensitive: bool

    def render(self, comparison: Comparison) -> str:
        policy = privacy.Privacy("public", self.show_sensitive, self.include_text)
        return render_public(comparison, policy, {}, "../index.html")
