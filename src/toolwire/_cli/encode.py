"""`toolwire encode`."""

import io
import warnings
from typing import TYPE_CHECKING, Any

import click

from .._core.text_files import load_json
from .._encoding.chat import require_extra
from .._rendering.call_ids import with_native_ids
from .._templates.checkpoints import read_template
from .dataset_tools import loaded
from .datasets import read_conversation
from .format_option import FORMAT_HELP, read_format
from .inputs import FILE, check_distinct, read_tools_file
from .render import Row, print_rows

if TYPE_CHECKING:
    from .._encoding.loading import Model


def _variables(context: click.Context, parameter: click.Parameter, text: str) -> dict[str, Any]:
    try:
        if isinstance(variables := load_json(text), dict):
            return variables
    except ValueError as error:
        raise click.BadParameter(f"not valid JSON: {error}") from None
    raise click.BadParameter("expected a JSON object")


@click.command(short_help="Turn conversations into token ids and loss masks.")
@click.argument("checkpoint")
@click.argument("file", type=FILE, default="-")
@click.option("-t", "--tools", type=FILE, help="The tools of rows that have none.")
@click.option("-f", "--format", metavar="NAME", help=f"{FORMAT_HELP} Without it, it is learned.")
@click.option("--from", "source", metavar="NAME", help="The format of assistants' texts, if raw.")
@click.option("--chat-template", type=FILE, help="A template, in the place of the checkpoint's.")
@click.option(
    "--chat-template-kwargs",
    "variables",
    default="{}",
    metavar="JSON",
    callback=_variables,
    help='Its variables, such as {"enable_thinking": false}.',
)
def encode(
    checkpoint: str,
    file: io.BufferedReader,
    tools: io.BufferedReader | None,
    format: str | None,
    source: str | None,
    chat_template: io.BufferedReader | None,
    variables: dict[str, Any],
) -> None:
    """Write each conversation of a data set as `input_ids` and `assistant_masks`.

    CHECKPOINT is a folder or a hub id. FILE, or standard input, holds rows of JSON in the shape of
    OpenAI, ShareGPT, LLaMA-Factory or xLAM. Their other columns are kept.
    """
    check_distinct(file, tools, chat_template)
    options = {
        "format": source and read_format(source),
        "tools": tools and read_tools_file(tools),
        "in_reasoning": None,
    }
    template = None if chat_template is None else read_template(chat_template).template or ""
    require_extra()
    from .._encoding.loading import Model

    model = Model(checkpoint, read_format(format) if format else None, template, variables)
    model.encoder(has_tools=True)  # a fault of the checkpoint is not one of each row
    print_rows(file, "Encoding", lambda row: _encoded(row, model, options), has_lines=False)


def _encoded(row: Any, model: "Model", options: dict[str, Any]) -> Row:
    from .._encoding.messages import chat_tools, read_messages

    messages, tools, columns, notes = read_conversation(row, options)
    own = loaded(columns.get("chat_template_kwargs"), "chat_template_kwargs") or {}
    if not isinstance(own, dict):
        raise ValueError('"chat_template_kwargs" must be an object')
    own = {name: value for name, value in own.items() if value is not None}
    encoder = model.encoder(has_tools=bool(tools), variables=own)
    messages = read_messages(with_native_ids(model.format, messages))
    conversation = encoder.conversation(messages, chat_tools(tools), False)
    if loss := encoder.loss_of_calls(conversation):  # the row would teach the model not to call
        raise ValueError(loss)
    with warnings.catch_warnings(record=True, action="always") as caught:
        encoded = encoder.encode(conversation)
    notes += [str(warning.message) for warning in caught or ()]
    mask = encoded.mask
    if untrained := {n for n, message in enumerate(messages) if message.get("weight") == 0}:
        mask = [
            bit * (n not in untrained) for bit, n in zip(mask, encoded.message_indices, strict=True)
        ]
    if not any(mask):
        notes.append("the mask is all 0: the row has no assistant turn to train on")
    return columns | {"input_ids": encoded.ids, "assistant_masks": mask}, notes
