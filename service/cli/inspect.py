"""`hdag inspect`: what a model is, and what it has learned."""

from pathlib import Path
from typing import Annotated

import orjson
from typer import Argument, Option

from hdag_core.errors import quoted
from hdag_core.explaining.evidence import MOST_STRONGEST
from hdag_core.kernels.naming.names import written
from service.cli import app
from service.cli.files import load_model
from service.cli.options import MinSizeOption
from service.cli.reports import training_report
from service.cli.terminal import working
from service.explanations import strongest_json


@app.command()
def inspect(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A model file, ours or SVM-light-TK's.")],
    top: Annotated[int, Option(min=0, max=MOST_STRONGEST, help="Features to show for each class.")] = 10,
    min_size: MinSizeOption = 1,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show a model's kernel, and each class's strongest features."""
    with working(None):
        model = load_model(model_file)
        classes = strongest_json(model, top, min_size)
    facts = {"task": model.task, "support": len(model.support), **model.training}
    if as_json:
        print(
            orjson.dumps(
                {**facts, "kernel": model.kernel.model_dump(mode="json"), "classes": classes}
            ).decode()
        )
        return
    for name, value in {"kernel": model.kernel, **facts}.items():
        if value and name not in ("auto", "quality"):
            print(f"{name + ':':<11}{value if name in ('task', 'method') else quoted(value, 400)}")
    if report := training_report(model.training):
        print(report)
    for found in classes if top else ():
        print("\n" + ("higher values" if found["label"] is None else written(str(found["label"]))))
        for item in found["features"]:
            term = f"  (term {'.'.join(map(str, item['path']))})" if item["path"] else ""
            print(f"{item['weight']:10.3g}  {item['feature']}{term}")
        if not found["features"]:
            print("  (no feature with a name speaks for it)")
