"""PDF files that hold text."""

import io
import logging
import unicodedata

from pypdf import PdfReader

from sidedoor.core.errors import SidedoorError
from sidedoor.subjects.readers.content import Content
from sidedoor.subjects.readers.prose import document, lines_of

# The library logs each flaw that it works around, and may quote the file.
logging.getLogger("pypdf").setLevel(logging.ERROR)

_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}


def read_pdf(data: bytes, source: str) -> Content:
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise SidedoorError(f"{source} has a password. Save it again without one.")
    pages = [page.extract_text().translate(_LIGATURES).strip() for page in reader.pages]
    filled = [f"{label}: {value}" for label, value in (reader.get_form_text_fields() or {}).items() if value]
    notes = []
    if blank := pages.count(""):
        notes.append(f"{source} has no text on {blank} of {len(pages)} pages. If it is a scan, run OCR on it.")
    return Content(document(source, lines_of("\n".join([*pages, *filled]))), notes)
