from dataclasses import dataclass


@dataclass
class GuidedDecodingParams:
    json: dict | None = None
    json_object: bool = False
    regex: str | None = None
    grammar: str | None = None
    structural_tag: str | None = None


@dataclass
class SamplingParams:
    guided_decoding: GuidedDecodingParams | None = None
    spaces_between_special_tokens: bool = True
