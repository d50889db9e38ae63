import click
import pytest

from pytest_migo.cli import main
from pytest_migo.plugin import FLAG_OPTIONS, LIST_OPTIONS, VALUE_OPTIONS

PLUGIN_OPTIONS = {name for name, *_ in (*LIST_OPTIONS, *VALUE_OPTIONS, *FLAG_OPTIONS)}
COMMANDS = main.list_commands(click.Context(main))


def get_option_names(name):
    command = main.get_command(click.Context(main), name)
    return {spelling for option in command.params for spelling in option.opts}


@pytest.mark.parametrize("name", COMMANDS)
def test_plugin_option_is_accepted_with_and_without_prefix(name):
    options = get_option_names(name)
    filter_options = {"plan", "model"} if name == "history" else set()
    for option in PLUGIN_OPTIONS - filter_options:
        assert (f"--{option}" in options) == (f"--migo-{option}" in options)


@pytest.mark.parametrize("name", ["init", "audit"])
def test_inference_command_has_model_device_and_cache_options(name):
    assert {"--model", "--device", "--offline", "--cache"} <= get_option_names(name)
