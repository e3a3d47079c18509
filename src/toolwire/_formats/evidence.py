"""What each built-in description was checked against. docs/formats.md says more of each kind."""

from typing import NamedTuple


class Evidence(NamedTuple):
    label: str
    phrase: str
    """It follows "rests on"."""
    is_first_hand: bool
    """Whether it comes from the model's own template or output."""
    names: str


EVIDENCE = (
    Evidence(
        "template, run",
        "its chat template, which was run",
        is_first_hand=True,
        names="""
            apertus apriel cohere_command3 cohere_command4 deepseek_r1 deepseek_v3 deepseek_v31
            deepseek_v32 deepseek_v4 deepseek_v41 gemma4 gigachat3 glm45 glm47 gpt_oss
            granite4 hermes hunyuan_a13b hy_v3 inkling k2_horizon kimi_k2 kimi_k3 lfm2 ling3
            llama3_function llama3_json minicpm5 minimax_m1 minimax_m2 minimax_m3 mistral
            mistral_v3 muse nemotron_json nemotron_v3 olmo3 poolside_v1 qwen3 qwen35 qwen36
            qwen3_coder seed_oss solar_open spark25 step3p5
        """,
    ),
    Evidence(
        "template, read",
        "its chat template or that template's output, which was read",
        is_first_hand=True,
        names="ernie45 flint gigachat35 gigachat4 hy_v4 iquest_q1 mimo step3 trinity xlam zaya",
    ),
    Evidence(
        "fixtures", "recorded output", is_first_hand=True, names="llama4_pythonic mistral_v11"
    ),
    Evidence(
        "port",
        "another project's version of its chat template",
        is_first_hand=False,
        names="dots ergo functiongemma granite granite_20b_fc internlm llama4_json xing4_0",
    ),
    Evidence(
        "parsers only",
        "other projects' parsers only",
        is_first_hand=False,
        names="""
            beam ernie55 holo2 kimi longcat phi4_mini_json plamo3 pythonic qwen4 ripple sarashina
        """,
    ),
)


def evidence_for(name: str) -> Evidence | None:
    """None for a format that is not built in."""
    return next((kind for kind in EVIDENCE if name in kind.names.split()), None)


def caution_for(name: str) -> str:
    """What to tell a user who has chosen this format, if it may not be what the model writes."""
    evidence = evidence_for(name)
    if evidence is None or evidence.is_first_hand:
        return ""
    return f"{name} rests on {evidence.phrase}; `toolwire learn` reads the checkpoint's own"
