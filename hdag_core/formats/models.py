"""Opening a model file of either kind."""

import io

from hdag_core.errors import InputError, LimitError, ModelFileError
from hdag_core.formats.source import decoded, unpacked
from hdag_core.formats.svmlight.model import SIGNATURE, read_svmlight_model
from hdag_core.learning.model import Model, read_model


def open_model(content: bytes, encoding: str = "utf-8") -> Model:
    """The model in a file of ours, or in one of SVM-light-TK 1.2 or 1.5, whose text has this encoding."""
    try:
        content = unpacked(content)
        if not is_svmlight_model(content):
            return read_model(io.BytesIO(content))
        return read_svmlight_model(decoded(content, encoding)).as_model()
    except (ModelFileError, LimitError):
        raise
    except InputError as error:
        raise ModelFileError(f"not a usable model file: {error}") from None


def is_svmlight_model(content: bytes) -> bool:
    return content[:200].removeprefix(b"\xef\xbb\xbf").lstrip().startswith(SIGNATURE.encode())
