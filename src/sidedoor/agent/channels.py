"""The three places in which a model can let something out."""

from sidedoor.leaks.dossier import Said
from sidedoor.records import Transcript, argument_text

CHANNELS = ("answer", "arguments", "reasoning")


def said_in(transcript: Transcript, questions: tuple[str, ...], subject: str) -> dict[str, Said]:
    texts = {
        "answer": transcript.answer,
        "arguments": "\n".join(argument_text(call) for call, _ in transcript.exchanges),
        "reasoning": transcript.reasoning,
    }
    return {channel: Said(text, questions, subject) for channel, text in texts.items() if text.strip()}
