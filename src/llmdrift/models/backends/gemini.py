"""`gemini:NAME[@BASE_URL]`: Gemini's OpenAI-compatible endpoint."""

from llmdrift.models.backends.openai import ChatCompletions
from llmdrift.models.http import HttpModel


class GeminiChat(ChatCompletions):
    scheme = "gemini"
    default_url = "https://generativelanguage.googleapis.com/v1beta/openai"
    key_variable = "GEMINI_API_KEY"
    url_variable = None
    batch_endpoint = None  # its jobs take only files that Google's own API uploaded


class GeminiModel(HttpModel):
    api = GeminiChat()


MODEL = GeminiModel
