"""The second tier runs in the environment that `.ci/setup-engines` builds."""

import os

# No GPU, and nothing leaves this machine.
os.environ |= {"VLLM_TARGET_DEVICE": "cpu", "CUDA_VISIBLE_DEVICES": "", "VLLM_NO_USAGE_STATS": "1"}
