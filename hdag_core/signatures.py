"""Files that are no data and no model of ours, known by how they start."""

import re

OPENED = "hdag opens its own model files, and the commands and the service also those of SVM-light-TK"

_KINDS = {
    rb"svm_type \w+\s": "a model of LIBSVM",
    rb"solver_type \w+\s": "a model of LIBLINEAR",
    rb"SVM-(light|multiclass|struct) Version": "a model of SVM-light or SVM-light-TK",
    rb"\xba\x16\x4f\x2f": "a model of fastText",
    rb"tree\s+version=v\d": "a model of LightGBM",
    rb"\x80[\x02-\x05]": "a Python pickle, as scikit-learn and joblib write them",
    rb"\x93NUMPY": "an array of NumPy",
    rb"\x89HDF": "an HDF5 file",
    rb"\xac\xed\x00": "a serialised Java object",
    rb"SQLite format 3\x00": "a collection, or another SQLite database",
    rb"%PDF-": "a PDF document",
    rb"\{\\rtf": "a rich text document",
    rb"\xd0\xcf\x11\xe0": "a workbook or a document of Microsoft Office's old format",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "packed by a method other than gzip or ZIP",
    rb"version https://git-lfs": "a pointer of Git LFS, and not the file that it stands for",
}


def seems_to_be(content: bytes) -> str | None:
    start = content[:200].removeprefix(b"\xef\xbb\xbf")
    return next((kind for signature, kind in _KINDS.items() if re.match(signature, start)), None)
