"""The registry of policies. It imports none of them, so that settings can list the names at no cost."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from herdless_models.crowd.policy import Policy

POLICIES = {
    "crowd": ("crowd", "CROWD"),
    "popular": ("popular", "POPULAR"),
    "ucb": ("ucb", "UCB"),
    "cl-part-1": ("partial", "CL_PART_1"),
    "cl-part-2": ("partial", "CL_PART_2"),
    "cl-full": ("full", "CL_FULL"),
    "cl-full-per-option": ("full", "CL_FULL_PER_OPTION"),
    "cl-full-joint": ("full", "CL_FULL_JOINT"),
}
"""Each policy's module, and its name there."""


def policy_named(name: str) -> Policy:
    module, attribute = POLICIES[name]
    policy: Policy = getattr(importlib.import_module(f"{__name__}.{module}"), attribute)
    return policy
