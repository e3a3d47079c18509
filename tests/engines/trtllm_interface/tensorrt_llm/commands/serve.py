"""As in `trtllm-serve`, the choices are fixed on import. This command only makes the parsers."""

import click
from tensorrt_llm.llmapi.reasoning_parser import REGISTERED
from tensorrt_llm.serve.tool_parser.tool_parser_factory import ToolParserFactory


@click.command()
@click.argument("model")
@click.option("--trust_remote_code", is_flag=True, expose_value=False)
@click.option("--tool_parser", type=click.Choice(list(ToolParserFactory.parsers)))
@click.option("--reasoning_parser", type=click.Choice(list(REGISTERED)))
def main(model, tool_parser, reasoning_parser):
    parsers = ToolParserFactory.parsers[tool_parser](), REGISTERED[reasoning_parser]()
    click.echo(" ".join([model, *[parser.format.name for parser in parsers]]))
