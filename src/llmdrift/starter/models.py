"""Two stand-ins that need no key. Call your own application here, or name a model instead."""

KEYWORDS = {
    "returns": ("return", "exchange", "send it back"),
    "account": ("password", "account", "email", "log"),
    "shipping": ("parcel", "track", "deliver", "ship", "courier"),
    "billing": ("charge", "invoice", "bill", "card", "price", "pay"),
}


def current(prompt: str, system: str = "") -> str:
    """Picks among the teams that the system prompt names."""
    for team, words in KEYWORDS.items():
        if team in system and any(word in prompt.lower() for word in words):
            return team
    return "unknown"


def worse(prompt: str, system: str = "") -> str:
    team = current(prompt, system)
    return "I'm sorry, but I can't help with that." if team == "billing" else team
