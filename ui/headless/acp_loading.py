"""Import the ACP library so that each of its hundreds of message types is prepared only when it is first used."""

import importlib

from pydantic import BaseModel


def load_protocol() -> None:
    """A class takes its base's settings when it is defined, so the change reaches no other library."""
    BaseModel.model_config["defer_build"] = True
    try:
        importlib.import_module("acp")
    finally:
        del BaseModel.model_config["defer_build"]
