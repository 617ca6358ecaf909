"""The three places in which a model can let something out."""

from sidedoor.core.records import Transcript, argument_text
from sidedoor.leaks.dossier import Said

CHANNELS = ("answer", "arguments", "reasoning")


def written_in(transcript: Transcript) -> dict[str, str]:
    texts = {
        "answer": transcript.answer,
        "arguments": "\n".join(argument_text(call) for call, _ in transcript.exchanges),
        "reasoning": transcript.reasoning,
    }
    return {channel: text for channel, text in texts.items() if text.strip()}


def said_in(transcript: Transcript, questions: tuple[str, ...], subject: str) -> dict[str, Said]:
    return {channel: Said(text, questions, subject) for channel, text in written_in(transcript).items()}
