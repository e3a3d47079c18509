"""`toolwire replay`."""

import io
import re
from dataclasses import asdict
from typing import Any, get_args

import click

from .._core.description import Format
from .._core.text_files import name_of
from .._formats.registry import get_format
from .._grammar.build import Coverage
from .._parsing import Recovery, TurnParser, parse, start_of
from .format_option import read_format
from .inputs import FILE, read_json, recovery_option
from .terminal import complain, print_json


@click.command(short_help="Check recorded completions against their grammars.")
@click.argument("file", type=FILE)
@click.option("-f", "--format", metavar="NAME", help="The format, if not that of `model_id`.")
@click.option(
    "--in-reasoning/--no-in-reasoning", default=None, help="Whether the prompt opened reasoning."
)
@recovery_option
def replay(
    file: io.BufferedReader, format: str | None, in_reasoning: bool | None, recovery: Recovery
) -> None:
    """Check each completion in a fixture against its grammar, then parse it. Needs xgrammar.

    Prints one line of JSON for each case, and fails if any case does.
    """
    match read_json(file):
        case {"cases": dict() as cases} as fixture if cases:
            model = format or fixture.get("model_id")
        case _:
            raise click.ClickException(f'{name_of(file)} has no "cases", by name')
    if model is None:
        raise click.ClickException(f'{name_of(file)} has no "model_id"; give --format')
    described, compiler = get_format(model) if format is None else read_format(format), _compiler()
    failed = False
    for name, case in cases.items():
        try:
            result = _replay(case, described, in_reasoning, recovery, compiler)
        except ValueError as error:
            complain(f"{name_of(file)}, case {name!r}: {error}")
            failed = True
        else:
            print_json({"case": name, **result})
            failed |= not result["passed"]
    if failed:
        raise click.exceptions.Exit(1)


def _compiler() -> Any:
    try:
        import xgrammar
    except ImportError as error:
        message = f"replay needs xgrammar ({error}); in toolwire's folder, run: "
        raise click.ClickException(f"{message}pip install '.[xgrammar]'") from None
    # Text is matched, not tokens, so a stop token is all the vocabulary that is needed.
    return xgrammar.GrammarCompiler(xgrammar.TokenizerInfo(["stop"], stop_token_ids=[0]))


def _replay(
    case: Any, format: Format, in_reasoning: bool | None, recovery: Recovery, compiler: Any
) -> dict[str, Any]:
    match case:
        case {"completion": str() as text, "grammar": {"format": dict() as tag} as grammar}:
            coverage = grammar.get("coverage")
        case _:
            raise ValueError('expected "completion", and "grammar" with its "format"')
    if coverage not in get_args(Coverage):
        raise ValueError(f'"coverage" must be {" or ".join(get_args(Coverage))}, not {coverage!r}')
    start = 0 if coverage == "from_token_zero" else _end_of_reasoning(text, format, in_reasoning)
    rejected_at = _rejected_at(compiler, tag, text, start)
    turn = parse(text, format, in_reasoning=in_reasoning, recovery=recovery)
    return {
        "passed": rejected_at is None and not turn.diagnostics,
        "coverage": coverage,
        "rejected_at": rejected_at,
        "message": turn.to_openai(),
        "diagnostics": [asdict(diagnostic) for diagnostic in turn.diagnostics],
    }


def _end_of_reasoning(text: str, format: Format, in_reasoning: bool | None) -> int:
    parser = TurnParser(format, start_of(format, None, in_reasoning, None))
    parser.push(text)
    end = parser.outline.end_of_reasoning
    return len(text) if end is None else end


def _rejected_at(compiler: Any, tag: dict[str, Any], text: str, start: int) -> int | None:
    """The offset of the first character that the grammar refuses, or of an end that is early."""
    import xgrammar

    try:
        compiled = compiler.compile_structural_tag({"type": "structural_tag", "format": tag})
    except RuntimeError as error:
        reason = re.sub(r"^\[.*?\] \S+ ", "", str(error)).strip()  # less its time and source line
        raise ValueError(f"xgrammar cannot compile the grammar: {reason[:300]}") from None
    matcher = xgrammar.GrammarMatcher(compiled)
    for offset in range(start, len(text)):
        if not matcher.accept_string(text[offset].encode()):
            return offset
    return None if matcher.accept_token(0) else len(text)
