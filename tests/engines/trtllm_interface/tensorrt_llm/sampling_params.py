from dataclasses import dataclass


@dataclass
class GuidedDecodingParams:
    structural_tag: str | None = None


@dataclass
class SamplingParams:
    guided_decoding: GuidedDecodingParams | None = None
    spaces_between_special_tokens: bool = True
