"""File names made from document ids, safe on Linux, macOS and Windows."""

import hashlib
import logging
import re
import unicodedata
from collections import Counter

logger = logging.getLogger(__name__)

_MAX_BYTES = 200
_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*]|^[. ]|[. ]\Z')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com[0-9]|lpt[0-9]) *(\.|\Z)", re.IGNORECASE)


def safe_name(document_id: str) -> str:
    """The id itself, but for characters that a file name cannot hold, which become %XX."""
    name = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", document_id) or "_"
    if _WINDOWS_DEVICE.match(name):
        name = f"%{ord(name[0]):02X}{name[1:]}"
    if len(encoded := name.encode()) > _MAX_BYTES:
        digest = hashlib.sha256(encoded).hexdigest()[:16]
        name = f"{encoded[: _MAX_BYTES - 17].decode(errors='ignore')}-{digest}"
    return name


class UniqueNames:
    """File names that differ even on a file system that ignores letter case and accents' form."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()
        self._warned = False

    def take(self, document_id: str) -> str:
        name = first_choice = safe_name(document_id)
        while self._uses[_key(name)]:
            self._uses[_key(first_choice)] += 1
            name = f"{first_choice}~{self._uses[_key(first_choice)]}"
        self._uses[_key(name)] += 1
        if name != first_choice and not self._warned:
            self._warned = True
            logger.warning(
                "the id %r is used by more than one document. Files of repeated ids are "
                "numbered, as in %s.",
                document_id,
                name,
            )
        return name


def _key(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
