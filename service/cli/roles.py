"""`hdag roles`: train a semantic role labeller, use it, and measure it."""

import random
import sys
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import orjson
import typer
from typer import Argument, Option

from hdag_core.errors import InputError, quoted
from hdag_core.formats.examples import note_skipped
from hdag_core.formats.propbank import Annotation
from hdag_core.roles.annotations import read_annotations
from hdag_core.roles.labeller import COST, RoleLabeller
from hdag_core.roles.scoring import argument_scores
from hdag_core.structures.base import nfc
from hdag_core.structures.proposition import Proposition
from service.cli import app
from service.cli.options import WorkersOption, parse_kernel
from service.cli.terminal import note, working

roles = typer.Typer(
    help="Find a predicate's arguments and their roles.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(roles, name="roles")

FILE_HELP = "Sentences with their propositions, as JSON Lines; - is standard input."
File = Annotated[Path, Argument(metavar="FILE", help=FILE_HELP)]
Folder = Annotated[Path, Argument(metavar="FOLDER", help="What `hdag roles train` wrote.")]
Encoding = Annotated[str, Option(metavar="NAME", help="The file's encoding, such as cp1252.")]
SkipInvalid = Annotated[bool, Option("--skip-invalid", help="Report what cannot be used, and go on.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def _kernel(task: str) -> Any:
    return Option(metavar="KERNEL", help=f"The kernel for {task}: a name, JSON, or a file of JSON.")


@roles.command()
def train(
    file: File,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where the models go.")],
    boundary_kernel: Annotated[str, _kernel("finding arguments")] = "role-boundaries",
    role_kernel: Annotated[str, _kernel("naming their roles")] = "roles",
    rerank_kernel: Annotated[str, _kernel("choosing among whole propositions")] = "role-reranking",
    rerank: Annotated[bool, Option(help="Train a re-ranker too, in about twice the time.")] = True,
    cost: Annotated[float, Option("-C", "--C", help="The cost of an error in boundaries and roles.")] = COST,
    sample: Annotated[
        int | None, Option(min=1, metavar="N", help="Train on N predicates, drawn with a fixed seed.")
    ] = None,
    encoding: Encoding = "utf-8",
    skip_invalid: SkipInvalid = False,
    workers: WorkersOption = None,
) -> None:
    """Train the models that find and label arguments."""
    boundary, role, reranking = map(parse_kernel, (boundary_kernel, role_kernel, rerank_kernel))
    with working(workers):
        known = _read(file, encoding, skip_invalid)
        output.mkdir(parents=True, exist_ok=True)  # fail now, not after the training
        if sample is not None and sample < len(known):
            known = random.Random(0).sample(known, sample)
        labeller = RoleLabeller.train(
            [annotation.proposition for annotation in known],
            boundary_kernel=boundary,
            role_kernel=role,
            rerank_kernel=reranking,
            rerank=rerank,
            C=cost,
        )
    labeller.save(output)
    if rerank and labeller.reranker is None:
        note("there are too few predicates to train a re-ranker, so the labeller has none")
    note(f"trained on {len(known)} predicates with {len(labeller.roles.classes)} roles, and wrote {output}")


@roles.command()
def label(
    folder: Folder,
    file: Annotated[Path | None, Argument(metavar="[FILE]", help=FILE_HELP)] = None,
    tree: Annotated[str | None, Option(metavar="BRACKETS", help="One parse tree, in place of FILE.")] = None,
    predicate: Annotated[
        str | None, Option(metavar="TOKEN", help="Its predicate: the word, or its place counted from 0.")
    ] = None,
    as_json: AsJson = False,
    encoding: Encoding = "utf-8",
    skip_invalid: SkipInvalid = False,
    workers: WorkersOption = None,
) -> None:
    """Print a predicate's arguments: role, start, end and words. A FILE comes back as JSON Lines."""
    if file is not None and tree is None and predicate is None:
        with working(workers):
            given = _read(file, encoding, skip_invalid, with_roles=False)
            found = RoleLabeller.load(folder).label([annotation.proposition for annotation in given])
        _print_sentences(given, found)
    elif file is None and tree is not None and predicate is not None:
        asked = _proposition(tree, predicate)
        _print_arguments(RoleLabeller.load(folder).label([asked], workers)[0], as_json)
    else:
        raise InputError("give either FILE, or both --tree and --predicate")


@roles.command()
def evaluate(
    folder: Folder,
    file: File,
    as_json: AsJson = False,
    encoding: Encoding = "utf-8",
    skip_invalid: SkipInvalid = False,
    workers: WorkersOption = None,
) -> None:
    """Precision, recall and F1 of the arguments found. One that cannot be used counts as missed."""
    with working(workers):
        truth = _read(file, encoding, skip_invalid)
        labelled = RoleLabeller.load(folder).label([annotation.proposition for annotation in truth])
    found = [proposition.proposition.arguments for proposition in labelled]
    scores = {
        "boundaries": argument_scores(truth, found, labelled=False),
        "roles": argument_scores(truth, found),
    }
    if as_json:
        _print_json({"predicates": len(truth), **scores})
    else:
        for name, values in scores.items():
            print(f"{name:<10}", *(f"{metric} {value:.4f}" for metric, value in values.items()), sep="  ")


def _read(file: Path, encoding: str, skip_invalid: bool, with_roles: bool = True) -> list[Annotation]:
    source, name = (sys.stdin.buffer.read(), "standard input") if str(file) == "-" else (file, "")
    on_invalid = note_skipped if skip_invalid else None
    return read_annotations(source, name, encoding=encoding, with_roles=with_roles, on_invalid=on_invalid)


def _proposition(tree: str, predicate: str) -> Proposition:
    try:
        if predicate.isascii() and predicate.isdigit() and len(predicate) < 10:
            return Proposition.of(tree, int(predicate))
        words = Proposition.of(tree, 0).proposition.sentence.words
    except InputError as error:
        raise InputError(f"--{error.location[0]}: {error.detail}") from None
    places = [place for place, word in enumerate(words) if word == nfc(predicate)]
    if len(places) != 1:
        where = f"the tokens {quoted(places)}" if places else "no token of the tree"
        raise InputError(f"--predicate: {quoted(predicate)} is {where}; give its place, counted from 0")
    return Proposition.of(tree, places[0])


def _print_arguments(found: Proposition, as_json: bool) -> None:
    if as_json:
        _print_json(found.model_dump(mode="json", exclude_none=True))
        return
    for start, end, role in found.proposition.arguments:
        print(role, start, end, " ".join(found.proposition.sentence.words[start:end]), sep="\t")
    if not found.proposition.arguments:
        note("found no arguments")


def _print_sentences(given: list[Annotation], found: list[Proposition]) -> None:
    pairs = zip(given, (proposition.proposition for proposition in found), strict=True)
    for (_, sentence, tree), own in groupby(
        pairs, lambda pair: (pair[0].line, pair[0].sentence, pair[1].tree)
    ):
        props = [{"predicate": p.predicate, "args": list(map(list, p.arguments))} for _, p in own]
        _print_json({"id": sentence, "tree": tree, "props": props})


def _print_json(document: object) -> None:
    print(orjson.dumps(document).decode())
